"""Apache KIE's DMN engine and validator, as a server of our own on loopback."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path


def program():
    folders = filter(None, os.environ.get("NODE_PATH", "").split(os.pathsep))
    found = (
        Path(each, "@kie-tools/jitexecutor-native/dist", sys.platform, "jitexecutor") for each in folders
    )
    return next(filter(Path.exists, found), None)


class Kie:
    def __init__(self, port):
        self._port = port

    def _post(self, path, body, content_type):
        connection = HTTPConnection("127.0.0.1", self._port, timeout=120)
        try:
            connection.request("POST", f"/jitdmn/{path}", body.encode(), {"Content-Type": content_type})
            response = connection.getresponse()
            assert response.status == 200, response.read()[:2000]
            return json.load(response)
        finally:
            connection.close()

    def errors(self, document):
        messages = self._post("validate", document, "application/xml")
        return [each["message"] for each in messages if each["severity"] == "ERROR"]

    def _run(self, document, record):
        body = json.dumps({"model": document, "context": record}, default=lambda moment: moment.isoformat())
        return self._post("dmnresult", body, "application/json")

    def results(self, document, record):
        """Of the decisions that met no error. At one, KIE gives up a whole decision, where FEEL goes on with null."""
        found = self._run(document, record)["decisionResults"]
        return {
            each["decisionName"]: each["result"] for each in found if each["evaluationStatus"] == "SUCCEEDED"
        }

    def decide(self, document, record):
        answer = self._run(document, record)
        assert not [each["message"] for each in answer["messages"] if each["severity"] == "ERROR"], record
        return {each["decisionName"]: each["result"] for each in answer["decisionResults"]}


@contextmanager
def running(program):
    # npm unpacks it without the right to run.
    if not os.access(program, os.X_OK):
        program.chmod(0o755)
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        options = ["-Xmx1g", "-Dquarkus.http.host=127.0.0.1", "-Dquarkus.http.port=0"]
        with subprocess.Popen([program, *options], cwd=folder, stdout=log, stderr=log) as server:
            try:
                while not (port := re.search(r"http://127.0.0.1:(\d+)\s", Path(log.name).read_text())):
                    assert server.poll() is None, "KIE did not start"
                    time.sleep(0.02)
                yield Kie(int(port[1]))
            finally:
                server.kill()
