def test_without_its_extra_the_command_names_it(cli, monkeypatch):
    monkeypatch.setattr("dagjudge.cli.lsp.find_spec", lambda name: None)
    ran = cli("lsp")
    assert ran.status == 2
    assert "dagjudge[lsp]" in ran.err
