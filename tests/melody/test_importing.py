import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import mmsong
from mmsong import MelodyWriter, MmsongError
from mmsong.languages import Prosody
from mmsong.melody import inputs
from mmsong.melody.conditions import COLUMN
from mmsong.tokenizers.remi_aligned import RemiAligned
from mmsong.training.importing import import_csl

WIDTH, LATENT = 16, 8
CHARACTERS = "开来花风春"
CONTROLS = {"key": 24, "emotion": 3, "struct": 5} | dict.fromkeys(
    "Align ND PM PV PR DMM AA CM DM DV DR MCD".split(), 64
)


def vocabularies(folder, melody, lyric):
    paths = folder / "melody.pkl", folder / "lyric.pkl"
    for path, tokens in zip(paths, (melody, lyric), strict=True):
        path.write_bytes(pickle.dumps(({token: i for i, token in enumerate(tokens)}, dict(enumerate(tokens)))))
    return paths


def named(prefix, module):
    return {f"{prefix}.{name}": tensor for name, tensor in module.state_dict().items()}


def their_encoder(prefix):
    layer = torch.nn.TransformerEncoderLayer(WIDTH, 8, 32)
    return (
        named(f"{prefix}.tr_encoder_layer", layer)
        | named(f"{prefix}.tr_encoder.layers.0", layer)
        | named(f"{prefix}.fc_mu", torch.nn.Linear(WIDTH, LATENT))
        | {"token_emb.emb_lookup.weight": torch.randn(238, WIDTH), "pe.pe": torch.zeros(4, 1, WIDTH)}
    )


@pytest.fixture
def files(tmp_path):
    """A function that writes a checkpoint in the authors' layout, and gives it with its vocabularies."""

    def write(controls=True, features=False):
        torch.manual_seed(0)
        tables = {"token_emb_lyric": (len(CHARACTERS) + 2, WIDTH)}
        if controls:
            tables |= {"pos_emb": (55, LATENT), "tone_emb": (5, LATENT)}
            tables |= {f"{name}_emb": (classes, 2) for name, classes in CONTROLS.items()}
        weights = (
            their_encoder("encoder_seqLyric")
            | {f"{name}.emb_lookup.weight": torch.randn(shape) for name, shape in tables.items()}
            | named("decoder.decoder_layers.0", torch.nn.TransformerEncoderLayer(WIDTH, 8, 32))
            | named("dec_out_proj", torch.nn.Linear(WIDTH, 238))
            | {"decoder.seg_emb_proj.weight": torch.randn(WIDTH, LATENT + 30 * controls + LATENT * features)}
        )
        torch.save(weights, tmp_path / "model.pt")
        codebook = {"embedding": torch.randn(6, 2), "cluster_size": torch.ones(6), "cluster_sum": torch.ones(6, 2)}
        torch.save(
            their_encoder("encoder") | {f"encoder.vq_embed.{k}": v for k, v in codebook.items()}, tmp_path / "vq.pt"
        )
        melody = [name if "_" in name else f"{name}_None" for name in RemiAligned.preset("paper").vocabulary[:-1]]
        return tmp_path / "model.pt", *vocabularies(tmp_path, melody, CHARACTERS)

    return write


@torch.no_grad()
def test_our_model_gives_the_authors_log_probabilities(outside, tmp_path):
    folder = outside("checks/csl")
    expected = json.loads((folder / "model" / "expected.json").read_bytes())
    golden = json.loads((folder / f"{expected['song']}.json").read_bytes())
    torch.save(load_file(folder / "model" / "weights.safetensors"), tmp_path / "model.pt")
    model = import_csl(
        tmp_path / "model.pt", *vocabularies(tmp_path, expected["melody_vocabulary"], expected["lyric_vocabulary"])
    )

    song = mmsong.read(folder / golden["midi"])
    song = replace(song, keys=[mmsong.Key.parse(golden["key"])], emotion=golden["emotion"].lower())
    for line, section in zip(song.lines, golden["structure"], strict=True):
        line.section = section.lower().replace("insertion", "prechorus")
    prosody = [
        [Prosody(tone=tone, tag=tag) for tone, tag in zip(*line, strict=True)]
        for line in zip(golden["tones"], golden["pos"], strict=True)
    ]
    pieces = [model.vocabulary().encode(line) for line in golden["lines"]]
    encoded = inputs.encode(song, prosody, inputs.tokenize_melody(song, model.config), model.config, pieces)
    for name, classes in golden["attribute_classes"].items():
        encoded.syllables.rows[:, COLUMN[name]] = np.array(classes)[encoded.syllables.lines]
    batch = model.collate([inputs.Window(encoded, 0, len(song.lines))])
    ours, theirs = -model.token_losses(model(**batch).logits, batch["labels"]), expected["next_token_log_probability"]
    assert len(theirs) > 500
    np.testing.assert_allclose(ours[: len(theirs)], theirs, atol=1e-4)


@pytest.mark.parametrize("controls", [True, False])
def test_an_imported_model_sets_unseen_characters_with_no_class_numbers(controls, files, cli, tmp_path):
    assert cli("import", "csl-l2m", *files(controls), "-o", tmp_path / "csl").code == 0
    writer = MelodyWriter.from_pretrained(tmp_path / "csl")
    for decoding in ("default", "paper"):
        assert writer.write("春风来\n花开了", seed=1, decoding=decoding).text == "春风来\n花开了"
    with pytest.raises(MmsongError, match="only 4/4"):
        writer.write("春风来", meter="3/4")


def test_the_model_with_learned_features_needs_its_vqvae(files, tmp_path):
    with pytest.raises(MmsongError, match="`vqvae=`"):
        import_csl(*files(features=True))
    source = MelodyWriter(import_csl(*files())).write("春风来", seed=1)
    writer = MelodyWriter(import_csl(*files(features=True), tmp_path / "vq.pt"))
    assert len(writer.write("花开了", features=source, seed=1).syllables) == 3
    with pytest.raises(MmsongError, match="needs learned features"):
        writer.write("花开了")


def test_no_code_in_a_pickle_is_run(files, tmp_path):
    class Touches:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    checkpoint, melody, lyric = files()
    lyric.write_bytes(pickle.dumps(Touches()))
    with pytest.raises(MmsongError, match="plain dicts"):
        import_csl(checkpoint, melody, lyric)
    torch.save({"weight": Touches()}, checkpoint)
    with pytest.raises(MmsongError, match="plain weights"):
        import_csl(checkpoint, melody, lyric)
    assert not (tmp_path / "ran").exists()


def test_swapped_vocabularies_are_named(files):
    checkpoint, melody, lyric = files()
    with pytest.raises(MmsongError, match="not the authors' melody vocabulary"):
        import_csl(checkpoint, lyric, melody)
