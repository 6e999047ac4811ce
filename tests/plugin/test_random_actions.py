"""Ordinary actions in a real window, in a seeded random order, over three patients on one grid."""

import random
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from napari.layers import Image, Labels, Layer
from napari.layers._layer_actions import _duplicate_layer

import cinetrack
from cinetrack import CinetrackError
from cinetrack.plugin import open_widget
from cinetrack.plugin.workspace.layers import cine_layer

STEPS = 70


class Reader:
    """Acts on the window, and keeps its own account of whose every layer is."""

    def __init__(self, window, patients, open_file, folder, seed):
        self.window, self.patients, self.folder = window, patients, folder
        self.open_file, self.random = open_file, random.Random(seed)
        self.cines = [cinetrack.read(patient / "cine.nii.gz") for patient in patients]
        self.track, self.measure = open_widget(window, "track"), open_widget(window, "measure")
        self.owner, self.saved, self.figures_seen = {}, [], 0

    def any_of(self, kind):
        layers = [layer for layer in self.window.layers if isinstance(layer, kind)]
        return self.random.choice(layers) if layers else None

    def open(self):
        patient = self.random.randrange(3)
        for name in ("cine.nii.gz", "seed.nii.gz")[: self.random.choice([1, 2, 2])]:
            self.owner[self.open_file(self.window, self.patients[patient] / name)] = patient

    def open_one_frame(self):
        patient = self.random.randrange(3)
        first = replace(self.cines[patient], data=self.cines[patient].data[:1])
        self.owner[self.window.add_layer(Layer.create(*cine_layer(first, "still")))] = patient

    def run(self):
        self.track.run().wait()
        self.owner[self.track.outlines.value] = self.owner[self.track.source.image.value]

    def delete(self):
        if layer := self.any_of((Image, Labels)):
            self.window.layers.remove(layer)

    def duplicate(self):
        if layer := self.any_of((Image, Labels)):
            self.window.layers.selection.active = layer
            _duplicate_layer(self.window.layers)
            self.owner[self.window.layers[self.window.layers.index(layer) + 1]] = self.owner[layer]

    def rename(self):
        if layer := self.any_of((Image, Labels)):
            layer.name = self.random.choice(["cine", "seed", "cine tracked", "other"])

    def show_or_hide(self):
        if layer := self.any_of(Image):
            layer.visible = not layer.visible

    def move(self):
        if layer := self.any_of(Image):
            self.window.layers.move(self.window.layers.index(layer), len(self.window.layers))

    def choose_image(self):
        if layer := self.any_of(Image):
            self.measure.source.image.value = layer

    def paint(self):
        if layer := self.any_of(Labels):
            with layer.block_history():
                layer.paint((0, 1, self.random.randrange(28, 38), 37), 3)

    def undo(self):
        if layer := self.any_of(Labels):
            layer.undo()

    def type_height(self):
        if image := self.measure.source.image.value:
            self.measure.set(options={"height_cm": 150 + 20 * self.owner[image], "weight_kg": 72})

    def save(self):
        path = self.folder / f"{len(self.saved)}.nii.gz"
        self.measure.save(path).wait()
        self.saved.append((path, self.owner[self.measure.outlines.value]))

    def reopen(self):
        if self.saved:
            path, patient = self.random.choice(self.saved)
            self.owner |= dict.fromkeys(self.window.open(path, plugin="napari-cinetrack"), patient)

    def restore(self):
        layer = self.measure.restore()
        self.owner[layer] = self.owner[self.measure.source.image.value]

    def check(self):
        image, layer = self.measure.source.image.value, self.measure.outlines.value
        for widget in self.measure, self.track:
            assert widget.source.image.value is image
            if widget.outlines.value is not None:
                assert self.owner[widget.outlines.value] == self.owner[image]
        table = self.measure.table
        if not table.isVisible():
            return
        seen = [it for it in self.window.layers if isinstance(it, Image) and it.visible]
        assert seen[-1:] in ([image], [])
        shown = {
            table.item(at, 0).text(): table.item(at, 1).text() for at in range(table.rowCount())
        }
        cine = self.cines[self.owner[image]]
        assert np.array_equal(image.data, cine.data)
        body = {"height_cm": 150 + 20 * self.owner[image], "weight_kg": 72}
        right = cinetrack.measure(layer.data, cine, body).figures
        # Plain labels have no drawn frame to prefer, so the phases may differ by a frame.
        for key, share in ("lv_edv_ml", 0.05), ("lv_ef_percent", 0.1), ("bsa_m2", 0.005):
            if key in right and (text := shown.get(right[key].title)):
                assert float(text.split()[0]) == pytest.approx(right[key].value, rel=share)
                self.figures_seen += 1


@pytest.mark.filterwarnings("ignore:.*made on images that are not open")
@pytest.mark.parametrize("seed", range(3))
def test_every_figure_on_screen_belongs_to_the_images_beside_it(
    window, patients, open_file, tmp_path, qtbot, monkeypatch, seed
):
    monkeypatch.setattr("cinetrack.plugin.widgets.measure._SETTLE_MS", 0)
    reader = Reader(window, patients, open_file, tmp_path, seed)
    actions = ["open", "run", "run", "delete", "delete", "duplicate", "rename", "show_or_hide"]
    actions += ["move", "choose_image", "paint", "undo", "type_height", "save", "reopen", "restore"]
    actions += ["open_one_frame"]
    for action in ["open", "open", *reader.random.choices(actions, k=STEPS)]:
        print(action, [layer.name for layer in window.layers])
        with suppress(CinetrackError):
            getattr(reader, action)()
        qtbot.waitUntil(
            lambda: (
                not (reader.track.runner.busy or reader.measure.runner.busy)
                and not reader.measure._settling.isActive()
            ),
            timeout=120_000,
        )
        reader.check()
    assert reader.figures_seen > STEPS / 4
