"""The sender for MQTT, and what it tells Home Assistant. The outbox loads it only once a broker is set."""
