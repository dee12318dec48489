package drivers

import (
	"context"
	"io"
)

// Firmware components, in Ironic's words. A network adapter is FirmwareNIC followed by its id.
const (
	FirmwareBIOS = "bios"
	FirmwareBMC  = "bmc"
	FirmwareNIC  = "nic:"
)

// FirmwareComponent is one piece of firmware. What the BMC does not tell is empty.
type FirmwareComponent struct {
	Component string `json:"component"`
	Version   string `json:"current_version"`
	Vendor    string `json:"vendor"`
	Model     string `json:"model"`
	Serial    string `json:"serial_number"`
}

// FirmwareTransport is how an image gets to a BMC.
type FirmwareTransport string

// The transports, for UpdateFirmware and PushFirmware.
const (
	FirmwareByURL  FirmwareTransport = "url"
	FirmwareByPush FirmwareTransport = "push"
)

// Firmware lists and updates firmware.
type Firmware interface {
	// FirmwareComponents lists those that show a version. HPE shows adapters only while the machine is on.
	FirmwareComponents(ctx context.Context) ([]FirmwareComponent, error)
	// FirmwareTransport prefers FirmwareByURL, unless the BMC says that it fetches no HTTP. It gives ErrUnsupported if
	// the BMC has neither.
	FirmwareTransport(ctx context.Context) (FirmwareTransport, error)
	// UpdateFirmware has the BMC fetch and install an image. The image decides what is updated;
	// component, which may be empty, chooses the target only on a BMC with several systems. While a
	// BMC updates itself, any call may fail for minutes. Errors never repeat the URL.
	UpdateFirmware(ctx context.Context, component, url string) (Receipt, error)
	// PushFirmware is UpdateFirmware by upload, which may last as long as it makes progress. The image
	// is sent again only after a refusal. After ErrUnreachable the BMC may have taken it.
	PushFirmware(ctx context.Context, component, fileName string, image *io.SectionReader) (Receipt, error)
}
