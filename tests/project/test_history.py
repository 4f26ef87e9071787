from cnnstudio.project.history import History


def test_undo_and_redo_stop_at_the_ends():
    history = History("a")
    history.push("Type b", "b")
    history.step(1)
    assert (history.current, history.undo_label, history.redo_label) == ("b", "Type b", None)
    history.step(-5)
    assert (history.current, history.undo_label, history.redo_label) == ("a", None, "Type b")


def test_an_edit_after_undo_forgets_the_redo():
    history = History("a")
    history.push("b", "b")
    history.step(-1)
    history.push("c", "c")
    assert history.redo_label is None
    history.step(-1)
    assert (history.current, history.redo_label) == ("a", "c")


def test_a_gesture_is_one_step():
    history = History(0)
    history.begin_gesture()
    for value in (1, 2, 3):
        history.push("Slide", value)
        assert (history.base, history.current) == (0, value)
    history.end_gesture()
    history.push("Type", 4)
    history.step(-1)
    assert history.current == history.base == 3
    history.step(-1)
    assert (history.current, history.undo_label) == (0, None)


def test_a_gesture_that_changes_nothing_keeps_the_redo():
    history = History(0)
    history.push("One", 1)
    history.step(-1)
    history.begin_gesture()
    history.end_gesture()
    assert history.redo_label == "One"


def test_past_the_budget_the_oldest_go_but_one_undo_stays():
    history = History(0, budget=25)
    for value in range(1, 6):
        history.push("Edit", value, size=10)
    history.begin_gesture()
    history.push("Huge", 6, size=100)
    history.push("Huge", 7, size=100)
    assert (history.base, history.current) == (5, 7)
    history.step(-9)
    assert history.current == 5
