"""The Device panel: int8, and the room and time that the network takes as C."""
