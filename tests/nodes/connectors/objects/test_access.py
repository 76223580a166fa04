import base64
import json
import ssl
import subprocess
import sys
from datetime import timedelta

import obstore
import pytest
import trustme
from http_server import Reply, Server
from services.azurite import ACCOUNT, KEY
from services.running import free_port

import levada


def refusal(status, code):
    return Reply(status=status, body=f"<Error><Code>{code}</Code><Message>As it says.</Message></Error>")


@pytest.fixture
def sent(scripted):
    """The headers with which a step writes, at a server that takes anything."""

    def write(place, **config):
        scripted.on(f"/{place.bucket.name}/a", Reply(headers={"ETag": '"1"'}))
        place.write({"n": 1}, key="a", file_format="json", endpoint_url=scripted.url, **config).raise_for_status()
        return scripted.requests[-1].headers

    return write


@pytest.fixture
def no_aws_variables(aws, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"):
        monkeypatch.delenv(name)


def test_aws_keys_in_a_secret_are_not_mixed_with_those_of_the_environment(aws, sent, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "of-the-environment")
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("LEVADA_SECRET_AWS", '{"aws_access_key_id": "GIVEN", "aws_secret_access_key": "hush-hush"}')

    headers = sent(aws, aws_credential_ref="secret:aws")

    assert ("Credential=GIVEN/" in headers["Authorization"], headers["x-amz-security-token"]) == (True, None)


def test_an_aws_profile_gives_keys_and_region(aws, sent, no_aws_variables, tmp_path):
    (tmp_path / "aws-config").write_text("[profile work]\nregion = eu-south-2\n")
    (tmp_path / "aws-credentials").write_text("[work]\naws_access_key_id = WORK\naws_secret_access_key = hush\n")

    signed = sent(aws, aws_profile="work")["Authorization"]

    assert ("Credential=WORK/" in signed, "/eu-south-2/" in signed) == (True, True)


def test_the_default_aws_profile_may_run_a_program(aws, sent, no_aws_variables, tmp_path):
    keys = {"Version": 1, "AccessKeyId": "RUN", "SecretAccessKey": "hush", "SessionToken": "short-lived"}
    (tmp_path / "keys").write_text(json.dumps(keys))
    (tmp_path / "aws-config").write_text(f"[default]\ncredential_process = cat {tmp_path}/keys\n")

    assert sent(aws)["x-amz-security-token"] == "short-lived"


def test_no_aws_credentials_is_a_failure_unless_anonymous(aws, sent, no_aws_variables):
    assert aws.read(key="a.csv").error.code == aws.read(key="a.csv", aws_profile="absent").error.code == "auth"
    assert sent(aws, anonymous=True)["Authorization"] is None


def test_google_gets_the_token_of_the_service_account(google, sent):
    assert sent(google)["Authorization"] == "Bearer a-google-token"


def test_google_default_credentials_may_be_federated(google, sent, scripted, tmp_path, monkeypatch):
    (tmp_path / "identity").write_text("of-the-workload")
    account = {"type": "external_account", "audience": "a", "subject_token_type": "jwt"}
    account |= {"token_url": f"{scripted.url}/token", "credential_source": {"file": str(tmp_path / "identity")}}
    (tmp_path / "adc.json").write_text(json.dumps(account))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "adc.json"))
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "tests")

    assert sent(google, credentials_ref=None)["Authorization"] == "Bearer a-google-token"


def test_google_credentials_that_are_missing_or_revoked_are_a_failure(google, scripted):
    scripted.on("/token", Reply({"error": "invalid_grant"}, status=400))

    assert google.read(key="a.csv").error.code == google.read(key="a.csv", credentials_ref=None).error.code == "auth"


def test_an_azure_account_opens_with_its_key_or_the_environment(azure, monkeypatch):
    azure.put({"a.json": "1"})
    monkeypatch.setenv("LEVADA_SECRET_KEY_OF_ACCOUNT", KEY)
    by_url = {"account_url": azure.bucket.endpoint, "credential_ref": "secret:key_of_account"}
    assert azure.read(key="a.json", connection_ref=None, **by_url).output["out"] == 1

    connection = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={azure.bucket.endpoint}"
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
    assert azure.read(key="a.json", connection_ref=None).output["out"] == 1


def test_an_azure_signature_permits_what_it_says_and_is_never_shown(azure, monkeypatch):
    azure.put({"a.json": "1"})
    signature = obstore.sign(azure.bucket.store, "GET", "a.json", timedelta(hours=1)).partition("?")[2]
    monkeypatch.setenv("LEVADA_SECRET_AZURE", f"BlobEndpoint={azure.bucket.endpoint};SharedAccessSignature={signature}")

    assert azure.read(key="a.json").output["out"] == 1
    error = azure.write([2], key="a.json").error
    assert (error.code, "sig=" in error.message) == ("auth", False)


def test_a_wrong_or_missing_azure_credential_is_a_failure(azure, monkeypatch):
    wrong = base64.b64encode(b"not the key of the account").decode()
    monkeypatch.setenv("LEVADA_SECRET_AZURE", f"AccountKey={wrong};BlobEndpoint={azure.bucket.endpoint}")

    error = azure.read(prefix="d/").error

    assert (error.code, wrong in error.message) == ("auth", False)
    assert azure.read(prefix="d/", connection_ref=None, account_url=azure.bucket.endpoint).error.code == "auth"


def test_a_secret_of_the_wrong_form_is_refused_and_not_shown(place, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_ODD", '{"private_key": "hush-hush"}')
    setting = {"s3": "aws_credential_ref", "gcs": "credentials_ref", "azure_blob": "connection_ref"}[place.family]

    error = place.read(key="a.csv", **{setting: "secret:odd"}).error

    assert (error.code, "hush" in error.message) == ("invalid_config", False)


def test_data_cannot_choose_the_endpoint(aws, scripted):
    error = aws.read({"at": scripted.url}, key="a.csv", endpoint_url="{{ trigger.at }}").error

    assert (error.code, scripted.requests) == ("invalid_config", [])


@pytest.mark.parametrize(
    ("reply", "code", "attempts"),
    [
        (refusal(403, "SignatureDoesNotMatch"), "auth", 1),
        (refusal(400, "ExpiredToken"), "auth", 1),
        (refusal(404, "NoSuchBucket"), "not_found", 1),
        (refusal(301, "PermanentRedirect"), "invalid_config", 1),
        (refusal(400, "EntityTooLarge"), "upstream_error", 1),
        (refusal(503, "SlowDown"), "rate_limited", 2),
        (refusal(500, "InternalError"), "upstream_error", 2),
        (Reply(delay=5), "timeout", 2),
    ],
)
def test_only_what_can_change_is_tried_again(aws, scripted, run_flow, reply, code, attempts):
    scripted.on(f"/{aws.bucket.name}/a.json", reply)
    config = aws.config | {"key": "a.json", "endpoint_url": scripted.url, "timeout": 0.05 if reply.delay else 30}
    step = {"type": "s3_write", "from": "trigger", "config": config, "retry": {"attempts": 2, "delay": 0}}
    flow = {"steps": {"it": step, "caught": {"type": "noop", "from": "it.error"}}, "output": "{{ caught }}"}

    error = run_flow(json.dumps(flow), [1]).output

    assert (error["code"], error["attempts"]) == (code, attempts), error["message"]


def test_a_step_that_runs_out_of_time_drops_its_request(aws, scripted):
    scripted.on(f"/{aws.bucket.name}/a.csv", Reply(delay=600))
    flow = aws.flow("ingest", {"key": "a.csv", "endpoint_url": scripted.url}, timeout="300ms")

    assert levada.load(flow).run().error.code == "timeout"


def test_a_certificate_is_verified(aws):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)

    with Server(tls) as server:
        error = aws.read(key="a.csv", endpoint_url=server.url).error

    assert ("certificate is not trusted" in error.message, server.requests) == (True, []), error.message


def test_checking_a_flow_loads_no_client_and_a_small_write_no_table_library(aws):
    flow = aws.flow("write", {"key": "a.json"}, **{"from": "trigger"})
    loaded = "print(*{'obstore', 'botocore', 'duckdb', 'pyarrow'} & set(sys.modules))"
    script = f"import levada, sys; flow = levada.load({str(flow)!r}); {loaded}; flow.run([{{'n': 1}}]); {loaded}"

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\nobstore\n"
