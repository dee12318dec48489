package model

// BMCRequest is a question or an order for a BMC that a client waits for. It travels through the database
// because an API process may have no route to the BMC.
type BMCRequest struct {
	Name       string `json:"name"`
	AskedBy    Actor  `json:"asked_by"`
	Device     string `json:"device,omitempty"`
	Persistent bool   `json:"persistent,omitempty"`
	// Args are the arguments of every request that is not about the boot device.
	Args Object `json:"args,omitempty"`
}

// BMCReply answers a BMCRequest.
type BMCReply struct {
	Refusal    *Refusal `json:"refusal,omitempty"`
	Device     string   `json:"device,omitempty"`
	Persistent bool     `json:"persistent,omitempty"`
	Devices    []string `json:"devices,omitempty"`
	// Result is the body of the API's answer, for every request that is not about the boot device.
	Result any `json:"result,omitempty"`
}
