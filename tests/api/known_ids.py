"""Real ids for generated requests, learned from the API's own answers, so new routes need none."""

import re
from collections import defaultdict

_FIXED = {"scopeKind": "project"}
_SAME = {"scopeId": "projectId", "agentVersion": "version"}


def _get_id_parameter_name(collection):
    return re.sub(r"-(\w)", lambda found: found[1].upper(), collection).removesuffix("s") + "Id"


class KnownIds:
    def __init__(self, never):
        """Ids in `never` are not learned: a test must not revoke its own token."""
        self.never, self.found = set(map(str, never)), defaultdict(dict)

    def record_response_ids(self, path, answer):
        """By field name. An `id` from `/v1/test-runs` is kept as `test-runs` and `testRunId`."""
        collection = path.rpartition("/")[2]
        for row in answer.get("data", [answer]):
            self._collect_ids(row)
            self._store_id(collection, row.get("id"))
            self._store_id(_get_id_parameter_name(collection), row.get("id"))

    def _collect_ids(self, value):
        for name, child in value.items() if isinstance(value, dict) else ():
            if name.endswith("Id") or name == "version":
                self._store_id(name, child)
            for each in child if isinstance(child, list) else [child]:
                self._collect_ids(each)

    def _store_id(self, name, value):
        if value == "agent.turn":  # Every agent's run has it as its flowId, but it is no flow.
            return
        if isinstance(value, str) and value not in self.never and re.fullmatch(r"[\w.:-]+", value):
            self.found[name][value] = None

    def _choose_id(self, random, *names):
        known = next((list(self.found[name]) for name in names if self.found[name]), None)
        # Mostly the first, since the first of each kind belong together.
        return known and random.choice([known[0], known[0], random.choice(known)])

    def build_path_parameters(self, path, given, random):
        return {
            name: self._choose_id(random, name, collection, _get_id_parameter_name(collection))
            or given[name]
            for collection, name in re.findall(r"([^/]+)/\{(\w+)}", path)
        }

    def substitute_ids(self, value, random, name=""):
        """The same query or body, with real ids in place of generated ones."""
        if isinstance(value, dict):
            # The server is never handed an address that it might call; a cursor is always junk.
            kept = [key for key in value if not re.search("(?i)url|endpoint|cursor", str(key))]
            return {key: self.substitute_ids(value[key], random, key) for key in kept}
        if isinstance(value, list):
            return [self.substitute_ids(each, random, name) for each in value]
        if not isinstance(value, str):
            return value
        return (
            _FIXED.get(name)
            or self._choose_id(random, _SAME.get(name, name.removesuffix("s")))
            or value
        )
