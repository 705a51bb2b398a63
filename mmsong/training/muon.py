"""Muon (Jordan et al., 2024) for a model's hidden matrices, and AdamW for the rest.

torch's own Muon always orthogonalises in bfloat16, which most CPUs emulate slowly. This one does so only with `bf16`.
"""

import math
import re
from typing import Any

import torch
from torch import Tensor, nn

_HIDDEN = re.compile(r"\.(layers|h)\.")
_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


def orthogonalize(matrix: Tensor) -> Tensor:
    """Bring a matrix's singular values near 1, by five Newton-Schulz iterations."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-7)
    a, b, c = _NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.T if tall else x


class Muon(torch.optim.AdamW):
    """The layers' matrices get orthogonalised steps, scaled to AdamW's usual size so that one rate serves both."""

    def __init__(self, model: nn.Module, *, bf16: bool = False, **settings: Any) -> None:
        self.dtype = torch.bfloat16 if bf16 else torch.float32
        named = [(name, parameter) for name, parameter in model.named_parameters() if parameter.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [p for name, p in named if p.ndim == 2 and _HIDDEN.search(name)]},
            {"params": [p for name, p in named if p.ndim == 2 and not _HIDDEN.search(name)]},
            {"params": [p for _, p in named if p.ndim != 2], "weight_decay": 0.0},
        ]
        super().__init__(groups, **settings)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update the hidden matrices and clear their gradients, so that AdamW then updates only the rest."""
        group = self.param_groups[0]
        for parameter in group["params"]:
            if parameter.grad is not None:
                state = self.state[parameter]
                if not state:
                    state.update(step=torch.zeros(()), momentum=torch.zeros_like(parameter))
                state["momentum"].lerp_(parameter.grad, 1 - _MOMENTUM)
                update = orthogonalize(parameter.grad.lerp(state["momentum"], _MOMENTUM).to(self.dtype))
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.sub_(update, alpha=0.2 * math.sqrt(max(parameter.shape)) * group["lr"])
                parameter.grad = None
        return super().step(closure)
