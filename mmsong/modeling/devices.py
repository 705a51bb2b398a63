"""The choice of device."""

import torch

from mmsong.errors import MmsongError


def pick_device(name: str | None = None) -> torch.device:
    """Return the device of that name; without a name, CUDA if present, else the CPU."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise MmsongError(f"the device {name!r} is not available here. Use cpu, or leave it out.") from error
    return torch.device(name)


def has_bf16(device: torch.device) -> bool:
    """Tell whether the device multiplies in bfloat16 natively. Emulating it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
