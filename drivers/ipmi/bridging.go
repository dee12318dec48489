package ipmi

import (
	"cmp"
	"fmt"
	"strings"

	"unironic/drivers/driverinfo"
	"unironic/internal/boolean"
)

const (
	keyBridging       = "ipmi_bridging"
	keyLocalAddress   = "ipmi_local_address"
	keyTransitChannel = "ipmi_transit_channel"
	keyTransitAddress = "ipmi_transit_address"
	keyTargetChannel  = "ipmi_target_channel"
	keyTargetAddress  = "ipmi_target_address"

	maxChannel = 0x0f
)

// route leads from the BMC on the LAN to the machine's own controller. It is empty if the BMC is that controller.
type route []hop

// hop names the next controller, and the address that a request to it claims to come from.
type hop struct{ channel, address, from byte }

// path spells the route as a part of a machine's name.
func (r route) path() string {
	var path strings.Builder
	for _, hop := range r {
		fmt.Fprintf(&path, "/%d/0x%02x", hop.channel, hop.address)
	}
	return path.String()
}

func parseRoute(info *driverinfo.Reader, lanplus bool) route {
	if on, isBool := boolean.Parse(info.Text(keyBridging)); isBool && !on {
		return nil
	}
	keys := [][2]string{{keyTransitChannel, keyTransitAddress}, {keyTargetChannel, keyTargetAddress}}
	switch info.Choice(keyBridging, "no", "single", "dual") {
	case "no":
		return nil
	case "single":
		keys = keys[1:]
	}
	local := byte(bmcAddress)
	if info.Text(keyLocalAddress) != "" {
		given, _ := requireByte(info, keyLocalAddress, 0xff)
		local = cmp.Or(given, local)
	}

	var hops route
	for _, key := range keys {
		channel, _ := requireByte(info, key[0], maxChannel)
		address, given := requireByte(info, key[1], 0xff)
		switch {
		case !given:
		case address != local && address != 0:
			from := local
			if lanplus && len(hops) == 0 { // As ipmitool does.
				from = consoleAddress
			}
			hops = append(hops, hop{channel, address, from})
		case channel == 0 && len(hops) == 0: // The BMC itself, on its own bus.
		default:
			// ipmitool would skip this hop. We refuse, since either guess could switch the wrong machine.
			info.Refuse(key[1], "is 0x%02x, which stands for the BMC itself: change %s to leave this hop out, "+
				"or give the BMC's own address as %s", address, keyBridging, keyLocalAddress)
		}
	}
	return hops
}

func requireByte(info *driverinfo.Reader, key string, most byte) (byte, bool) {
	text := info.Text(key)
	value, ok := parseByte(strings.TrimSuffix(text, ".0"))
	switch {
	case text == "":
		info.Refuse(key, "is missing: %s %s needs it", keyBridging, info.Text(keyBridging))
	case !ok || value > most:
		info.Refuse(key, "must be a number from 0 to %d, or from 0x00 to 0x%02x, not %s", most, most,
			driverinfo.Show(text))
	default:
		return value, true
	}
	return 0, false
}
