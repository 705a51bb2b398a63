"""The melody network as a transformers model."""

from transformers import AutoConfig, AutoModel
from transformers.modeling_outputs import CausalLMOutput

from mmsong.melody.config import MelodyConfig
from mmsong.melody.network import MelodyNetwork
from mmsong.modeling import MmsongConfig, MmsongModel


class HfMelodyConfig(MelodyConfig, MmsongConfig):
    """`MelodyConfig` as a transformers config."""


class MelodyModel(MelodyNetwork, MmsongModel):
    """`MelodyNetwork` as a `PreTrainedModel`, which is initialised, trained and saved as transformers does it."""

    config_class, output_class = HfMelodyConfig, CausalLMOutput
    config: HfMelodyConfig

    def __init__(self, config: MelodyConfig) -> None:
        super().__init__(config)
        self.post_init()


AutoConfig.register(MelodyConfig.model_type, HfMelodyConfig)
AutoModel.register(HfMelodyConfig, MelodyModel)
