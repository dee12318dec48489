package probe

import (
	"time"

	"unironic/drivers"
)

// Report is all that is known of a machine. It is also the JSON of the check command, so fields are only added.
type Report struct {
	Address string `json:"address"`
	// Protocol is empty if the address does not say and nothing answered.
	Protocol       string `json:"protocol,omitempty"`
	RedfishVersion string `json:"redfish_version,omitempty"`
	// Deployable means that there is a way to deploy. If not, Problem says why.
	Deployable bool     `json:"deployable"`
	Problem    *Problem `json:"problem,omitempty"`
	// Ways are the ways to boot that may work, best first.
	Ways []Way `json:"ways,omitempty"`

	// The rest is nil as far as the check did not get there.
	TLS      *TLS      `json:"tls,omitempty"`
	Login    *Finding  `json:"login,omitempty"`
	Latency  *Latency  `json:"latency,omitempty"`
	Machine  *Machine  `json:"machine,omitempty"`
	Features *Features `json:"features,omitempty"`
	Node     *Node     `json:"node,omitempty"`
	Metal3   *Metal3   `json:"metal3,omitempty"`
	Exercise *Outcome  `json:"exercise,omitempty"`
	Notes    []string  `json:"notes,omitempty"`
}

// Problem is why a machine cannot be deployed, or was not checked.
type Problem struct {
	Code ProblemCode `json:"code"`
	Text string      `json:"text"`
}

func (p *Problem) Error() string { return p.Text }

// ProblemCode is for a program to branch on.
type ProblemCode string

// Refused is any other answer that ends the check, such as a BMC with several systems and none named.
const (
	Unreachable  ProblemCode = "unreachable"
	NotABMC      ProblemCode = "not_a_bmc"
	Untrusted    ProblemCode = "untrusted"
	LoginRefused ProblemCode = "login_refused"
	Refused      ProblemCode = "refused"
	NoWay        ProblemCode = "no_way_to_deploy"
)

// At says in a few words what is wrong at an address.
func (c ProblemCode) At(address string) string {
	return map[ProblemCode]string{
		Unreachable:  "no usable answer from ",
		NotABMC:      "no BMC answers at ",
		Untrusted:    "no trusted certificate at ",
		LoginRefused: "the login is refused at ",
		Refused:      "the check cannot go on at ",
		NoWay:        "there is no way to deploy the machine at ",
	}[c] + address
}

// Verdict says whether something will work.
type Verdict string

const (
	// Yes means that the BMC offers it or, in a Finding that was Tried, that it worked.
	Yes Verdict = "yes"
	// Partly means that something is missing which some deploys need.
	Partly Verdict = "partly"
	// Maybe means that the BMC's answers do not tell.
	Maybe Verdict = "maybe"
	No    Verdict = "no"
	// Unknown means that the BMC failed to answer.
	Unknown Verdict = "unknown"
)

func (v Verdict) usable() bool { return v == Yes || v == Partly || v == Maybe }

// Finding is a verdict with its reason.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	// Tried means that the verdict comes from doing it.
	Tried bool `json:"tried,omitempty"`
}

// Features has a finding for each thing that a node may ask of its BMC.
type Features struct {
	Power        Finding `json:"power"`
	BootOverride Finding `json:"boot_override"`
	VirtualMedia Finding `json:"virtual_media"`
	HTTPBoot     Finding `json:"http_boot"`
	BIOS         Finding `json:"bios"`
	Firmware     Finding `json:"firmware"`
	RAID         Finding `json:"raid"`
	Console      Finding `json:"console"`
	Logs         Finding `json:"logs"`
}

// Machine is what the machine is, and its state before any exercise.
type Machine struct {
	drivers.Overview
	Power    drivers.PowerState `json:"power_state,omitempty"`
	Health   drivers.Health     `json:"health,omitempty"`
	BootMode drivers.BootMode   `json:"boot_mode,omitempty"`
	// BootDevices are those that an override may name.
	BootDevices []drivers.BootDevice `json:"boot_devices,omitempty"`
}

// TLS is Yes for a certificate that passes the check, Partly for one that does not, and No for plain HTTP.
type TLS struct {
	Finding
	Version string `json:"version,omitempty"`
	// SHA256 is the certificate's fingerprint.
	SHA256  string    `json:"sha256,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// Latency is of HTTP requests, or of IPMI calls with their logins.
type Latency struct {
	Calls     int   `json:"calls"`
	MedianMS  int64 `json:"median_ms"`
	SlowestMS int64 `json:"slowest_ms"`
	// Slow means that the median is a second or more.
	Slow bool `json:"slow"`
}

// Way is a way to boot the agent.
type Way string

const (
	ByVirtualMedia Way = "virtual media"
	ByNetwork      Way = "network boot"
	ByHTTP         Way = "HTTP boot"
)
