"""Live inputs. Only `feeds/` needs PySide6_Addons, and it is imported when a device is opened."""
