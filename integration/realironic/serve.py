"""Runs Ironic's API and conductor in one process, with one change.

The simulated agent, like ironic-python-agent 12, lists its commands only for a caller with the
token. Ironic 21 sends that only when it starts a command, so here it goes in every such URL.
"""

import sys

from ironic.cmd import singleprocess  # first, since it patches the standard library for eventlet
from ironic.drivers.modules.agent_client import AgentClient
from ironic.objects.node import Node

plain_url = AgentClient._get_command_url


def url_with_token(client: AgentClient, node: Node) -> str:
    token = node.driver_internal_info.get("agent_secret_token", "")
    return f"{plain_url(client, node)}?agent_token={token}"


AgentClient._get_command_url = url_with_token
sys.exit(singleprocess.main())
