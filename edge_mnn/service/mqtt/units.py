"""What a field's unit means to Home Assistant: a numeric sensor, and for a meter one fit for the energy dashboard."""

import re
from typing import Any

from edge_mnn.forms.form import Field

ENERGY = {"Wh", "kWh", "MWh", "MJ", "GJ"}
GAS = {"m³", "ft³", "CCF"}
WATER = GAS | {"L", "gal"}
# Home Assistant knows one spelling of each. Case may not be dropped in general: mWh is not MWh.
SPELLINGS = {"m3": "m³", "m^3": "m³", "ft3": "ft³", "ft^3": "ft³", "l": "L", "kwh": "kWh", "wh": "Wh", "ccf": "CCF"}
NAMES_GAS = re.compile(r"(?<![a-z])ga[sz]", re.IGNORECASE)


def numeric_sensor(name: str, field: Field) -> dict[str, Any]:
    """The keys of a discovery message. Gas and water share their units, so the sensor's name must tell them apart."""
    unit = (field.unit or "").strip()
    unit = SPELLINGS.get(unit.lower(), unit)
    keys: dict[str, Any] = {
        "unit_of_measurement": unit,
        "value_template": "{{ value_json.value | float(None) }}",  # it shows None as unknown, and refuses other words
        "state_class": "total_increasing" if field.increasing else "total" if unit in ENERGY else "measurement",
    }
    if unit in ENERGY:
        keys["device_class"] = "energy"
    elif unit in WATER and field.increasing:
        keys["device_class"] = "gas" if unit in GAS and NAMES_GAS.search(name) else "water"
    if (decimals := field.decimals if field.point is None else field.point) is not None:
        keys["suggested_display_precision"] = decimals
    return keys
