"""The encoder as transformers models: alone, and with the head that pretrains it. Shapes: B sequences, N tuples."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM
from transformers.modeling_outputs import BaseModelOutput, MaskedLMOutput

from mmsong.encoder.config import EncoderConfig
from mmsong.encoder.network import FIELDS, EncoderNetwork
from mmsong.modeling import MmsongConfig, MmsongModel
from mmsong.tokenizers.octuple import VOCABULARY_SIZE


class HfEncoderConfig(EncoderConfig, MmsongConfig):
    """`EncoderConfig` as a transformers config."""


class MusicEncoder(EncoderNetwork, MmsongModel):
    """`EncoderNetwork` as a `PreTrainedModel`. It also loads a `MaskedMusicModel`'s folder, less the head."""

    config_class, output_class = HfEncoderConfig, BaseModelOutput
    base_model_prefix = "encoder"
    _keys_to_ignore_on_load_unexpected = [r"^upsampling\.", r"^head\."]  # noqa: RUF012

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__(config)
        self.post_init()


class MaskedMusicModel(MmsongModel):
    """The encoder with MusicBERT's head, which predicts masked ids. The head is not tied to the input table."""

    config_class = HfEncoderConfig

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.encoder = MusicEncoder(config)
        self.upsampling = nn.Linear(width, FIELDS * width)
        self.head = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width), nn.Linear(width, VOCABULARY_SIZE)
        )
        self.post_init()

    def forward(self, input_ids: Tensor, labels: Tensor | None = None) -> MaskedLMOutput:
        """Map ids (B, N, 8) to logits (B, N, 8, 1237).

        With `labels`, only those that are not -100 are predicted: logits (labelled, 1237), and their mean loss.
        """
        states = self.upsampling(self.encoder(input_ids).last_hidden_state).unflatten(-1, (FIELDS, -1))
        logits = self.head(states if labels is None else states[labels != -100])
        loss: Any = None if labels is None else functional.cross_entropy(logits, labels[labels != -100])
        return MaskedLMOutput(loss=loss, logits=logits)


AutoConfig.register(EncoderConfig.model_type, HfEncoderConfig)
AutoModel.register(HfEncoderConfig, MusicEncoder)
AutoModelForMaskedLM.register(HfEncoderConfig, MaskedMusicModel)
