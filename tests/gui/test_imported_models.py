from support.keras_files import two_heads, with_lambda


def test_a_dropped_model_with_two_outputs_asks_which_to_keep(studio, qtbot, tmp_path):
    app = studio()
    app.answer("Keep sigmoid")
    app.drop(two_heads(tmp_path / "heads.h5"))
    qtbot.waitUntil(lambda: app.names == ["stem", "sigmoid"], timeout=30_000)
    assert app.window.windowTitle().startswith("heads.h5")


def test_the_part_before_a_lambda_is_offered(studio, qtbot, tmp_path):
    app = studio()
    app.answer("Open that part")
    app.drop(with_lambda(tmp_path / "mine.keras"))
    qtbot.waitUntil(lambda: app.names == ["stem"], timeout=30_000)
    assert not app.session.project.path


def test_a_dropped_checkpoint_says_how_to_export_it(studio, tmp_path):
    (path := tmp_path / "best.pth").write_bytes(b"PK")
    app = studio()
    app.drop(path)
    assert "torch.onnx.export" in app.message()
