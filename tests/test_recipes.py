import copy
import json
from functools import partial
from math import log

import numpy as np
import pytest
import torch
from conftest import DATA, SECOND, tiny_generator
from hypothesis import given
from hypothesis import strategies as st
from torch import tensor
from torch.utils._python_dispatch import TorchDispatchMode

from impasto.devices import can_compile, preferred_dtype
from impasto.networks.critics import ContentCritic, StyleCritic
from impasto.networks.fast.trainable import CompiledBackend, TrainingBackend
from impasto.networks.generator import centred
from impasto.networks.resnet import ResNet
from impasto.networks.vgg import Vgg
from impasto.training import paper
from impasto.training.checkpoint import Checkpoint, state_of
from impasto.training.crops import Batch, person_label
from impasto.training.fast import FastRecipe
from impasto.training.ranks import Ranks
from impasto.training.updates import Updater

CPU = torch.device("cpu")


def batch_of(side, margin=0, count=2):
    photo = torch.randint(256, (count, 3, side + margin, side + margin), dtype=torch.uint8)
    painting = torch.randint(256, (count, 3, side, side), dtype=torch.uint8)
    mix = torch.eye(2).repeat(count // 2, 1)
    return Batch(photo, painting, mix, tensor([1, -1]), tensor([0, 1]), tensor([2, 0]))


@pytest.fixture
def paper_recipe(monkeypatch):
    monkeypatch.setattr(paper, "StyleCritic", partial(StyleCritic, widths=(8,) * 7))
    return paper.PaperRecipe(tiny_generator(keep=False, noise=False), 2, 3, 144, 2)


@pytest.fixture
def fast_recipe(weights):
    vgg = Vgg(CPU, preferred_dtype(CPU), weights, "vgg")
    resnet = ResNet(CPU, preferred_dtype(CPU), weights, "classifier")
    recipe = FastRecipe(tiny_generator(), 2, vgg, resnet, 64, 2, train_encoder=True)
    recipe.prepare(lambda artist: batch_of(64, count=6).scaled())
    return recipe


def changed_by(recipe, update, batch):
    before = {name: value.clone() for name, value in recipe.named_parameters()}
    Updater(recipe, update, Ranks(CPU))(batch)
    return {name for name, value in recipe.named_parameters() if not value.equal(before[name])}


def named(recipe, *prefixes):
    return {name for name, _ in recipe.named_parameters() if name.startswith(prefixes)}


def test_adv_cont_by_hand(paper_recipe):
    critic = paper_recipe.content_critics[0].requires_grad_(False)
    for head, bias in ((critic.domain, [0, 0, log(3), log(3)]), (critic.person, [0, log(4)])):
        head.weight.zero_()
        head.bias.copy_(tensor(bias))
    code, batch = torch.randn(2, 64, 2, 2), batch_of(16)
    found = paper_recipe.transformation_losses(code, batch)
    found |= paper_recipe.content_critic_losses(code, code, batch)
    assert {name: float(loss) for name, loss in found.items()} == pytest.approx(
        {
            "adv-cont": -log(3 / 4),
            "person": -log(4 / 5),
            "D_c": -log(3 / 4) - log(1 / 4),
            "D_c person": -(log(1 / 5) + 2 * log(4 / 5)) / 3,
        }
    )


def test_the_critics_are_table_7s():
    with torch.device("meta"):
        style, content = StyleCritic(1, 365), ContentCritic(1, 256)
        scores, scenes = style(torch.zeros(8, 3, 256, 256), torch.ones(8, 1), scenes=True)
    shapes = [(*layer.conv.weight.shape[::2], layer.norm.window) for layer in style.layers]
    widths, windows = (128, 128, 256, 512, 512, 1024, 1024), (128, 64, 32, 16, 8, 4, 4)
    assert shapes == [(width, 5, window) for width, window in zip(widths, windows, strict=True)]
    assert (scores.shape, scenes.shape) == ((8, 2), (8, 365))
    assert [len(value) for value in content.parameters()][::2] == [512, 512, 2, 2]


@pytest.mark.parametrize(
    ("update", "parts"),
    [
        ("E, D", ("generator.encoder", "generator.decoder")),
        ("D_s", ("style_critic",)),
        ("T", ("generator.transformation",)),
        ("D_c", ("content_critics",)),
    ],
)
def test_each_update_changes_exactly_what_eq_11_and_12_say(paper_recipe, update, parts):
    # After every other update, so that Adam has momentum that must not leak.
    for other in paper_recipe.updates:
        changed_by(paper_recipe, other, batch_of(144))
    assert changed_by(paper_recipe, update, batch_of(144)) == named(paper_recipe, *parts)


def test_the_gate_opens_at_80_percent(paper_recipe):
    turns = []
    for accuracy in [1] * 18 + [0]:
        paper_recipe.observe({"D_s accuracy": accuracy})
        turns.append(paper_recipe.next_updates())
    # 1 - 0.5 * 0.95**18 is the first above 0.8.
    assert turns == [["D_s", "D_c"]] * 17 + [["E, D", "T", "D_c"], ["D_s", "D_c"]]


def test_the_papers_stages_and_rates():
    recipe = paper.PaperRecipe(tiny_generator(), 2, 0, 256, 8)
    stages = [recipe.stage(done) for done in (0.49, 0.5)]
    assert [(s.crop, s.batch, s.by_person > 0) for s in stages] == [(256, 8, False), (768, 1, True)]
    rates = [group["lr"] for adam in recipe.optimisers.values() for group in adam.param_groups]
    assert rates == pytest.approx([2e-4, 2e-4])


def test_the_fast_updates_share_all_parameters_between_them(fast_recipe):
    batch = batch_of(64, 8)
    assert changed_by(fast_recipe, "generator", batch) == named(fast_recipe, "generator")
    critics = named(fast_recipe, "critics", "content_critics")
    assert changed_by(fast_recipe, "critics", batch) == critics


def test_no_update_does_what_a_cuda_graph_forbids(paper_recipe, fast_recipe):
    seen = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            seen.add(operation.overloadpacket.__name__)
            return operation(*args, **kwargs or {})

    for recipe, batch in ((paper_recipe, batch_of(144)), (fast_recipe, batch_of(64, 8))):
        for name in recipe.updates:
            update = Updater(recipe, name, Ranks(CPU))
            update(batch)
            with Watch():
                update(batch)
    assert "convolution_backward" in seen
    assert not seen & {"_local_scalar_dense", "item", "nonzero", "masked_select", "lift_fresh"}


@given(st.integers(2, 6), st.integers(2, 6), st.sampled_from(["local", "instance"]))
def test_the_training_backend_gives_the_same_pictures_and_gradients(rows, columns, norm):
    plain = tiny_generator(norm=norm, **SECOND).double().requires_grad_()
    quick, mix = copy.deepcopy(plain), torch.eye(2).double()
    image, keep, noise = torch.rand(2, 5, 16 * rows, 16 * columns).double().split((3, 1, 1), 1)
    results = [
        plain(image, mix, keep, noise),
        quick.run(TrainingBackend(mix, norm), centred(image), keep, noise).picture,
    ]
    torch.testing.assert_close(*results, atol=1e-4, rtol=0)
    sum(result.square().mean() for result in results).backward()
    for a, b in zip(plain.parameters(), quick.parameters(), strict=True):
        assert (a.grad - b.grad).norm() <= 1e-2 * a.grad.norm() + 1e-9


@pytest.mark.parametrize(
    ("box", "label"),
    [([0.2, 0.2, 1, 1], 1), ([0.1, 0.1, 0.2, 0.2], 1), ([0.4, 0.4, 1, 1], -1), ([0.6, 0, 1, 1], 0)],
)
def test_a_crop_that_only_grazes_a_person_has_no_label(box, label):
    assert person_label(np.array([0, 0, 0.5, 0.5]), np.array([box])) == label


def released_checkpoint(name, config):
    """One with every tensor that format 1 had for this recipe, and Adam's state for the weights."""
    shapes = json.loads((DATA / f"checkpoint_1_{name}.json").read_text())
    tensors = {key: 0.1 * torch.rand(shape) for key, shape in shapes.items()}
    for key in shapes:
        if key.startswith("recipe/") and key.endswith(("weight", "original")):
            adam = key.replace("recipe/", "adam/")
            tensors[f"{adam}/step"] = tensor(7.0)
            tensors[f"{adam}/exp_avg"] = torch.rand(shapes[key])
            tensors[f"{adam}/exp_avg_sq"] = torch.rand(shapes[key])
    return Checkpoint({}, config, step=7, seconds=1, tensors=tensors, version=1)


@pytest.mark.parametrize(("name", "side", "margin"), [("paper", 144, 0), ("fast", 64, 8)])
def test_a_released_checkpoint_keeps_all_that_it_learnt_and_trains_on(request, name, side, margin):
    recipe = request.getfixturevalue(f"{name}_recipe")
    ema = copy.deepcopy(recipe.generator)
    checkpoint = released_checkpoint(name, ema.config)
    checkpoint.restore(recipe, ema)
    restored = state_of(recipe, ema)
    # These were measurements of the paintings, and are made anew.
    learnt = [key for key in checkpoint.tensors if not key.startswith("recipe/perception.")]
    assert [key for key in learnt if not restored[key].equal(checkpoint.tensors[key])] == []
    for update in recipe.updates:
        assert changed_by(recipe, update, batch_of(side, margin))


def test_every_layer_compiles_as_one_graph(monkeypatch):
    traced = torch.compile(TrainingBackend.layer, backend="eager", fullgraph=True, dynamic=False)
    monkeypatch.setattr("impasto.networks.fast.trainable._compiled_layer", lambda: traced)
    generator, mix = tiny_generator(first_bias=True, decoder_blocks=0), torch.eye(2)[:1]
    image, keep, noise = torch.rand(1, 5, 32, 32).split((3, 1, 1), 1)
    with torch._dynamo.config.patch(recompile_limit=32):
        painted = generator.run(CompiledBackend(mix, "local"), centred(image), keep, noise).picture
    torch.testing.assert_close(painted, generator(image, mix, keep, noise), atol=1e-4, rtol=0)


def test_nothing_is_compiled_without_a_c_compiler(monkeypatch, tmp_path):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not can_compile()
