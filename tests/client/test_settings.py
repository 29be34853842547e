import json

import pytest

from kindgi_console.client import SettingsError
from kindgi_console.client.settings import find_settings

HERE, TEAM = "http://127.0.0.1:4000", "https://team.example"


def resolve_settings(*given):
    url, token = find_settings(*given)
    return str(url), token


@pytest.fixture
def config_files(home_directory):
    (home_directory / ".kindgirc.json").write_text(json.dumps({"apiUrl": HERE, "token": "dev"}))
    (home_directory / ".kindgi").mkdir()
    (home_directory / ".kindgi/config.json").write_text(
        json.dumps({"apiUrl": TEAM + "/", "token": "team"})
    )


def test_arguments_win_over_the_environment_and_that_over_the_files(
    config_files, home_directory, monkeypatch
):
    assert resolve_settings() == (HERE, "dev")
    (home_directory / ".kindgirc.json").unlink()
    assert resolve_settings() == (TEAM, "team")
    monkeypatch.setenv("KINDGI_API_URL", "https://env.example")
    monkeypatch.setenv("KINDGI_API_TOKEN", "env")
    assert resolve_settings() == ("https://env.example", "env")
    assert resolve_settings("https://flag.example", "flag") == ("https://flag.example", "flag")


@pytest.mark.parametrize("url", [TEAM, TEAM + "/v1/", "https://TEAM.example:443"])
def test_a_named_address_gets_the_token_stored_with_it(config_files, url):
    assert resolve_settings(url) == (TEAM, "team")


@pytest.mark.parametrize(
    "url", ["https://other.example", "http://team.example", "http://127.0.0.1:4001", TEAM + "/x"]
)
def test_a_stored_token_goes_to_no_other_address(config_files, url):
    with pytest.raises(SettingsError, match="no token for"):
        resolve_settings(url)


def test_a_folder_that_names_only_an_address_does_not_get_the_home_token(
    config_files, home_directory
):
    (home_directory / ".kindgirc.json").write_text('{"apiUrl": "https://other.example"}')
    with pytest.raises(SettingsError, match="no token for"):
        resolve_settings()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(home_directory, encoding):
    (home_directory / ".kindgirc.json").write_text(
        json.dumps({"apiUrl": HERE, "token": "t"}), encoding
    )
    assert resolve_settings() == (HERE, "t")


@pytest.mark.parametrize("text", ["{", "[]"])
def test_a_damaged_file_is_named_unless_it_is_not_needed(home_directory, text):
    (home_directory / ".kindgirc.json").write_text(text)
    with pytest.raises(SettingsError, match=r"\.kindgirc\.json"):
        resolve_settings()
    assert resolve_settings(TEAM, "given") == (TEAM, "given")


@pytest.mark.parametrize(
    ("url", "token", "says"),
    [
        (None, None, "kindgi dev"),
        ("localhost:4000", "t", "must look like"),
        ("http://host:99999", "t", "must look like"),
        ("http://host:port", "t", "must look like"),
        (TEAM, "“pasted”", "Copy it again"),
    ],
)
def test_unusable_settings_say_what_to_do(home_directory, url, token, says):
    with pytest.raises(SettingsError, match=says):
        resolve_settings(url, token)
