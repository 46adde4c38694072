import pytest

from edge_mnn.store.form_edits import save_form, saved_draft, set_camera


@pytest.mark.parametrize(("saved_with", "written_with"), [("\n", "\n"), ("\r\n", "\r\n"), ("\r", "\n")])
def test_a_form_and_the_settings_are_edited_whatever_their_line_ends(home, saved_with, written_with):
    home.forms.mkdir()
    (form := home.forms / "exam.toml").write_text("# mine\n[fields.a]\nmax = 5\n", "utf-8-sig", newline=saved_with)
    home.config.write_text("# mine\n[camera]\n", "utf-8-sig", newline=saved_with)
    draft = saved_draft(home, "exam")
    draft.parts[0].keys["min"] = 1
    save_form(home, "exam", draft, was="exam")
    set_camera(home, {"form": "exam"})
    assert form.read_bytes().decode().split(written_with) == ["# mine", "[fields.a]", "max = 5", "min = 1", ""]
    assert home.config.read_bytes().decode().split(written_with) == ["# mine", "[camera]", 'form = "exam"', ""]
