"""MQTT. `publisher` is the supervisor's handle, and loads the rest only once a broker is set."""
