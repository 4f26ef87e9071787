"""The steps of docs/lessons.md."""

from PySide6.QtCore import QPoint

from cnnstudio_layers import Flatten


def finish(app):
    app.qtbot.waitUntil(lambda: not app.window.controls.trainer.is_running, timeout=100_000)
    app.settle()
    return app.session.project.runs[-1]


def fill_in(app, **settings):
    for name, text in settings.items():
        field = app.window.training.form.fields[name]
        app.window.training.form.parent().parent().parent().ensureWidgetVisible(field)
        app.settle()
        if field.box.isHidden():
            app.choose(field.menu, field.menu.itemText(field.menu.count() - 1))
        app.enter(field.box, text)


def test_few_samples_overfit_and_shifting_them_helps(studio):
    app = studio("tiny-digits")
    app.turn_to(panel := app.window.training)
    app.click(app.on(panel.form.fields["reset"].tick, QPoint(7, 7)))
    fill_in(app, epochs="50", validation="0.9", shift="0")
    app.click(panel.start)
    plain = finish(app)
    assert panel.remarks.text().startswith(f"Overfitting began after epoch {plain.best_epoch}")
    assert plain.history[-1].accuracy == 1

    fill_in(app, shift="2")
    app.click(panel.start)
    shifted = finish(app)
    assert not panel.remarks.isVisible()
    assert shifted.validation.accuracy > plain.validation.accuracy + 0.02

    fill_in(app, shift="0", patience="10")
    app.click(panel.start)
    stopped = finish(app)
    assert len(stopped.history) == stopped.best_epoch + 10
    assert stopped.validation.loss < plain.validation.loss


def test_without_global_pooling_the_cnn_fails_in_new_places_too(studio):
    app = studio("moved-spikes")
    app.session.edit(
        "flatten", lambda network: network.remove("GlobalMaxPool").insert(2, Flatten())
    )
    app.turn_to(app.window.training)
    app.click(app.window.training.compare)
    finish(app)
    cnn, _ = app.session.project.runs
    assert cnn.validation.accuracy > 0.95 and cnn.test.accuracy < 0.6
