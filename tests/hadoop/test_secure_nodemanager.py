"""A NodeManager behind TLS and Kerberos, which also enforces the virtual limit."""

import subprocess

import pytest
from hadoop.cluster import Cluster, write_configuration
from harness import Agent, rows
from service.tools import free_port

KERBEROS_SETTINGS = """
[libdefaults]
default_realm = TEST
rdns = false
dns_canonicalize_hostname = false
dns_lookup_kdc = false
qualify_shortname = ""
[kdcdefaults]
kdc_listen = 127.0.0.1:{port}
kdc_tcp_listen = 127.0.0.1:{port}
[realms]
TEST = {{
    kdc = 127.0.0.1:{port}
    database_name = {folder}/principals
    key_stash_file = {folder}/stash
}}
"""


def run(command):
    subprocess.run(command.split(), check=True, capture_output=True)


@pytest.fixture
def realm(tmp_path, monkeypatch):
    """Runs a KDC, and leaves HTTP.keytab and agent.keytab in the folder."""
    settings = tmp_path / "krb5.conf"
    settings.write_text(KERBEROS_SETTINGS.format(port=free_port(), folder=tmp_path))
    monkeypatch.setenv("KRB5_CONFIG", str(settings))
    monkeypatch.setenv("KRB5_KDC_PROFILE", str(settings))
    run("kdb5_util create -s -P test-only")
    for name in ("HTTP", "agent"):
        run(f"kadmin.local addprinc -randkey {name}/localhost")
        run(f"kadmin.local ktadd -k {tmp_path}/{name}.keytab {name}/localhost")
    with subprocess.Popen(["krb5kdc", "-n"]) as kdc:
        yield settings
        kdc.terminate()


def secure_cluster(folder, realm):
    run(
        f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -days 2 "
        f"-keyout {folder}/key.pem -out {folder}/ca.pem"
    )
    run(
        f"openssl pkcs12 -export -inkey {folder}/key.pem -in {folder}/ca.pem "
        f"-out {folder}/keys.p12 -passout pass:test-only"
    )
    authentication = "hadoop.http.authentication"
    settings = {
        "yarn.http.policy": "HTTPS_ONLY",
        "yarn.resourcemanager.webapp.https.address": "127.0.0.1:0",
        "yarn.nodemanager.webapp.https.address": "127.0.0.1:0",
        "hadoop.http.filter.initializers": (
            "org.apache.hadoop.security.AuthenticationFilterInitializer"
        ),
        f"{authentication}.type": "kerberos",
        f"{authentication}.kerberos.principal": "HTTP/localhost@TEST",
        f"{authentication}.kerberos.keytab": folder / "HTTP.keytab",
        "yarn.nodemanager.vmem-check-enabled": True,
        # Room for the master, and not for a map of 256 MB.
        "yarn.nodemanager.vmem-pmem-ratio": 4,
        "yarn.app.mapreduce.am.resource.mb": 4096,
    }
    cluster = Cluster(settings, java_options=[f"-Djava.security.krb5.conf={realm}"])
    keys = {"location": folder / "keys.p12", "password": "test-only", "type": "pkcs12"}
    keys = {f"ssl.server.keystore.{name}": value for name, value in keys.items()}
    write_configuration(cluster.conf_dir / "ssl-server.xml", keys)
    return cluster


def test_virtual_limit_over_tls_and_kerberos(root, realm, tmp_path, monkeypatch):
    with secure_cluster(tmp_path, realm) as cluster:
        address = cluster.nodemanager.replace("http://127.0.0.1", "localhost")
        site = {"yarn.http.policy": "HTTPS_ONLY", "yarn.nodemanager.webapp.https.address": address}
        write_configuration(tmp_path / "yarn-site.xml", site)
        monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
        trust = ["--nodemanager-ca", tmp_path / "ca.pem"]
        log_in = ["--nodemanager-keytab", tmp_path / "agent.keytab"]
        with (
            Agent(tmp_path / "both.db", *trust, *log_in) as agent,
            Agent(tmp_path / "untrusting.db", *log_in) as untrusting,
            Agent(tmp_path / "anonymous.db", *trust) as anonymous,
        ):
            settings = {"mapreduce.map.memory.mb": 256, "work.sleep-ms": 600_000}
            job = cluster.run("Work", cluster.inputs(100), settings)
            (attempt,) = job.attempts
            assert "beyond the 'VIRTUAL' memory limit" in attempt.diagnostics
            job.records(agent)
            (row,) = rows("explain", attempt.container_id, "--store", agent.store)
            assert (row["end_reason"], row["granted_mb"]) == ("virtual-limit", 256)
            assert row["vmem_checked"] and row["peak_vmem_bytes"] > 4 * 256 << 20
            assert row["request_mb"] > 256

            for refused, cause in ((untrusting, "certificate"), (anonymous, "status 401")):
                record = job.records(refused)[attempt.attempt_id]
                assert (record["end_reason"], record["granted_mb"]) == ("killed", None)
                assert cause in refused.log.read_text()
