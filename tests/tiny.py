"""Small networks, models and data sets for tests."""

import numpy as np
from PIL import Image

from napari_transgunet.models.card import Card
from napari_transgunet.models.model import Model
from napari_transgunet.networks import ATFFConfig, TransGUNetConfig
from napari_transgunet.scans.labels import Label

TRANSGUNET = TransGUNetConfig(
    encoder="mobilenetv4_conv_small_035",
    reduced_channels=8,
    kept_channels=8,
    decoder_widths=(16, 16, 8),
    decoder_heads=2,
    decoder_expansion=1,
    decoder_pooling=((1, 2), (2, 4), (4, 8)),
)
ATFF = ATFFConfig.compact()

RECIPE = f"""
[model]
name = "discs"
preprocessing.size = [64, 64]

[model.network]
kind = "transgunet"
encoder = "{TRANSGUNET.encoder}"
reduced_channels = 8
kept_channels = 8
decoder_widths = [16, 16, 8]

[augmentation]
mirror = 0.5

[schedule]
steps = 6
batch_size = 4
learning_rate = 3e-3
validations = 3
"""


def card(network=TRANSGUNET, ids=(1,), **fields):
    labels = tuple(Label.numbered(id) for id in ids)
    fields.setdefault("preprocessing", {"size": (64, 96)})
    return Card(name="tiny", network=network, labels=labels, **fields)


class Thresholder:
    """An engine whose answers are known: bright is label 1, and attention is brightness.

    Its graph, at stride 8, joins each node to itself and to the brightest node.
    """

    description, batch_size, notices = "thresholder", 4, ()

    def run(self, batch, names=None):
        count, _, height, width = batch.shape
        grey = batch[:, :1]
        cells = grey.reshape(count, height // 8, 8, width // 8, 8).mean((2, 4))
        own = np.broadcast_to(np.arange(cells[0].size), (count, cells[0].size))
        brightest = np.broadcast_to(cells.reshape(count, -1).argmax(1)[:, None], own.shape)
        return {
            "logits": 20 * (grey - 0.5),
            "attention": grey,
            "node_attention": cells[:, None],
            "boundary": grey,
            "nodes": np.stack([cells, 1 - cells], -1),
            "neighbours": np.stack([own, brightest], -1),
        }


def thresholder(**preprocessing):
    return Model(card(preprocessing={"size": (64, 96), **preprocessing}), Thresholder())


def disc(seed, shape=(48, 64)):
    """A noisy picture of a bright disc, and its mask."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices(shape)
    row, column = rng.uniform(0.3, 0.7, 2) * shape
    mask = np.hypot(rows - row, columns - column) < 12
    return (rng.uniform(0, 60, shape) + 150 * mask).astype(np.uint8), mask.astype(np.uint8)


def save_picture(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path)


def disc_folder(folder, seeds=range(4)):
    for seed in seeds:
        image, mask = disc(seed)
        save_picture(folder / "images" / f"{seed}.png", image)
        save_picture(folder / "masks" / f"{seed}.png", mask * 255)
    return folder
