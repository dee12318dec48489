"""A BMC on pyghmi, the library under VirtualBMC. It prints its port, and logs each change to a file."""

import argparse
import time

from pyghmi.ipmi import bmc


class Machine(bmc.Bmc):
    def __init__(self, options):
        super().__init__({"admin": options.password}, port=0, address="127.0.0.1")
        self.port = self.serversocket.getsockname()[1]  # pyghmi finds sessions by it
        self.options = options
        self.power = "off"
        self.boot_device = "default"
        if options.kg:
            self.set_kg(bytes.fromhex(options.kg))

    def changed(self, what):
        with open(self.options.log, "a", encoding="utf-8") as log:
            print(what, file=log)

    def handle_raw_request(self, request, session):
        time.sleep(self.options.delay)
        super().handle_raw_request(request, session)

    def get_power_state(self):
        return self.power

    def power_on(self):
        self.power = "on"
        self.changed("on")

    def power_off(self):
        self.power = "off"
        self.changed("off")

    def power_shutdown(self):
        self.power = "off"
        self.changed("shutdown")

    def power_reset(self):
        self.changed("reset")

    def pulse_diag(self):
        self.changed("nmi")

    def cold_reset(self):
        self.changed("cold-reset")
        return 0

    def get_boot_device(self):
        return self.boot_device

    def set_boot_device(self, bootdevice):
        self.boot_device = bootdevice
        self.changed(bootdevice)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--log", required=True)
parser.add_argument("--password", required=True)
parser.add_argument("--kg", help="in hexadecimal")
parser.add_argument("--delay", type=float, default=0, help="seconds that each command takes")
machine = Machine(parser.parse_args())
print(machine.port, flush=True)
machine.listen()
