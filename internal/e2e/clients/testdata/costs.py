"""A LiteLLM callback that posts the proxy's own cost of each call to the test."""

import http.client
import os

from litellm.integrations.custom_logger import CustomLogger


class Costs(CustomLogger):
    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
        connection = http.client.HTTPConnection(os.environ["COSTS_ADDRESS"])
        connection.request("POST", "/", repr(kwargs["standard_logging_object"]["response_cost"]))
        connection.getresponse().close()


costs = Costs()
