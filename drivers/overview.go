package drivers

import "context"

// Overview tells a person what a machine is. What the BMC does not tell is empty.
type Overview struct {
	Manufacturer string `json:"manufacturer,omitempty"`
	Model        string `json:"model,omitempty"`
	// System is the machine's path on a Redfish BMC.
	System      string `json:"system,omitempty"`
	BIOSVersion string `json:"bios_version,omitempty"`
	BMCVendor   string `json:"bmc_vendor,omitempty"`
	BMCModel    string `json:"bmc_model,omitempty"`
	BMCVersion  string `json:"bmc_version,omitempty"`
	// Login is how the BMC let us in, such as "a session".
	Login string `json:"-"`
}

// Describer gives a machine's overview, in a few requests.
type Describer interface {
	Overview(ctx context.Context) (Overview, error)
}
