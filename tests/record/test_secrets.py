from autocode.record.secrets import workspace_mask


def test_the_mask_knows_the_environment_every_env_file_and_what_it_is_told(tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "from-the-shell")
    (tmp_path / "web").mkdir()
    (tmp_path / "web/.env.local").write_text("MAPS=q8Zr41xLp0\n")
    mask = workspace_mask(tmp_path).including([("token", "in-a-url-77")])
    assert mask.text("from-the-shell q8Zr41xLp0 in-a-url-77") == "[API_TOKEN] [MAPS] [token]"
