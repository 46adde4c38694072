from edge_mnn.store.models import list_models, use_model


def test_a_link_to_a_model_that_is_gone_hides_no_other(home):
    home.models.mkdir()
    (home.models / "on-a-stick.npz").symlink_to("absent")
    assert [model.kind == "unreadable" for model in list_models(home)] == [False, True]
    assert use_model(home, "default").in_use
