package serve

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"unironic/api/auth"
	"unironic/cmd/unironic/internal/cliflag"
	"unironic/cmd/unironic/internal/logging"
	"unironic/cmd/unironic/internal/storage"
	"unironic/conductor/plan"
	"unironic/conductor/socat"
	"unironic/drivers/driverinfo"
	"unironic/drivers/ipmi"
	"unironic/drivers/redfish"
	"unironic/drivers/registry"
	"unironic/internal/authorities"
)

const (
	roleAPI       = "api"
	roleConductor = "conductor"
	roleBoot      = "boot"
)

// These are durations that may be zero.
const bootRetryFlag, eraseRetentionFlag = "boot-retry-time", "erase-record-retention"

// Roles are the values of --roles.
var Roles = []string{roleAPI, roleConductor, roleBoot}

// Options are the flags of serve, which demo and runironic take too.
type Options struct {
	// Version is the release, for the log and the metrics.
	Version string
	Storage storage.Options
	Logging logging.Options
	Auth    auth.Config
	// ExporterSocket, if set, is a Unix socket at which the sensors are served without a password.
	ExporterSocket string

	settings   plan.Settings
	bmcOptions registry.Options
	sensors    sensorOptions
	webhook    webhookOptions

	socatListen socat.Address

	roles []string

	listen, bootListen, tftpListen, dhcpInterface string
	TLSCert, tlsKey, bootTLSCert, bootTLSKey      string
	mediaListen, mediaURL, bootPeerURL            string
	mediaTLSCert, mediaTLSKey                     string
	staticDir, staticImages                       string
	keystoneURL, keystoneCloud                    string
	allowUnauthenticated, makeAdmin               bool
	inspectorListen, metricsListen                string
	discovery                                     bool
	publicURL                                     string
	requireMaintenanceReason                      bool

	conductorName, ConductorGroup                 string
	leaseTTL, powerSyncInterval, historyRetention time.Duration
	mediaRetention, eraseRetention                time.Duration
	restorePower, automatedClean, recordConsoles  bool

	imageDownloadSource, loaderDir, imageCAFile string
	fileRoots                                   []string
	cacheSize                                   cliflag.ByteSize
}

func (o *Options) Register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	defaults, s := plan.Settings{}.WithDefaults(), &o.settings
	hostName, _ := os.Hostname() // Check names the flag if this fails
	o.cacheSize = 20 << 30

	flags.StringSliceVar(&o.roles, "roles", Roles, "what this process does")
	o.Storage.Register(flags)

	flags.StringVar(&o.listen, "listen", "127.0.0.1:6385",
		"`HOST:PORT` of the API; an IP address alone serves the API on port 6385 and the boot service on 6180")
	flags.StringVar(&s.APIURL, "api-url", "", "`URL` at which agents reach the API (default: from --listen)")
	flags.StringVar(&o.publicURL, "public-url", "",
		"`URL` that links in answers start with (default: the request's host)")
	flags.StringVar(&o.TLSCert, "tls-cert", "", "certificate `FILE` of the API; read again when it changes")
	flags.StringVar(&o.tlsKey, "tls-key", "", "its private key `FILE`")
	o.registerLogins(flags)
	flags.BoolVar(&o.requireMaintenanceReason, "require-maintenance-reason", false,
		"refuse maintenance that comes without a reason")

	flags.StringVar(&o.metricsListen, "metrics-listen", "",
		"`HOST:PORT` of /metrics and the probes, in any role, with the API's TLS and users (default: off)")
	o.webhook.register(flags)
	flags.StringVar(&o.inspectorListen, "inspector-listen", "",
		"`HOST:PORT` of ironic-inspector's API, for old operators (default: off)")
	flags.BoolVar(&o.discovery, "discovery", false, "network-boot unknown machines into the agent, and enrol them")

	flags.StringVar(&o.bootListen, "boot-listen", "127.0.0.1:6180",
		"`HOST:PORT` of HTTP for booting machines; unless given, it follows a --listen that has no port")
	flags.StringVar(&s.BootURL, "boot-url", "",
		"`URL` at which BMCs and machines reach it (default: from --boot-listen)")
	flags.StringVar(&o.bootPeerURL, "boot-peer-url", "",
		"`URL` at which other unironic processes reach this one's boot service (default: from --boot-listen)")
	flags.StringVar(&o.bootTLSCert, "boot-tls-cert", "",
		"certificate `FILE` of the boot service; read again when it changes")
	flags.StringVar(&o.bootTLSKey, "boot-tls-key", "", "its private key `FILE`")
	flags.StringVar(&o.mediaListen, "media-listen", "",
		"second `HOST:PORT` of the boot service, for virtual media and cached disk images (default: off)")
	flags.StringVar(&o.mediaURL, "media-url", "",
		"`URL` that virtual media and cached disk images are fetched from (default: from --media-listen, "+
			"else --boot-url)")
	flags.StringVar(&s.MediaAPIURL, "media-api-url", "",
		"`URL` at which agents that boot from an ISO reach the API (default: --api-url)")
	flags.StringVar(&o.mediaTLSCert, "media-tls-cert", "",
		"certificate `FILE` of --media-listen; read again when it changes")
	flags.StringVar(&o.mediaTLSKey, "media-tls-key", "", "its private key `FILE`")
	flags.StringVar(&o.staticDir, "static-dir", "",
		"`DIR` whose files the boot service gives to anyone (default: none)")
	flags.Var(cliflag.OneOf(&o.staticImages, roleBoot, roleAPI, "none"), "static-images",
		"which port serves images/ of --static-dir; the boot service always serves images/ironic*")
	flags.StringVar(&o.tftpListen, "tftp-listen", "", "`HOST:PORT` of TFTP (default: off)")
	flags.StringVar(&o.dhcpInterface, "dhcp-interface", "", "network `INTERFACE` for proxy DHCP (default: off)")
	flags.StringVar(&o.loaderDir, "loader-dir", "", "`DIR` searched for boot loaders before the installed packages")
	flags.Var(cliflag.URLsByArch(&s.DeployKernel), "deploy-kernel", "the agent's kernel, for nodes that name none")
	flags.Var(cliflag.URLsByArch(&s.DeployRamdisk), "deploy-ramdisk", "the agent's ramdisk, for nodes that name none")
	flags.Var(cliflag.URLsByArch(&s.RescueKernel), "rescue-kernel", "the kernel for rescue (default: the agent's)")
	flags.Var(cliflag.URLsByArch(&s.RescueRamdisk), "rescue-ramdisk", "the ramdisk for rescue (default: the agent's)")
	flags.Var(cliflag.URLsByArch(&s.Bootloader), "bootloader",
		"the UEFI boot image of ISOs, for nodes that name none (default: built from shim and GRUB)")
	flags.Var(cliflag.OneOf(&s.DefaultBootMode, "uefi", "bios"), "default-boot-mode",
		"for nodes that name none, and whose BMC reports none, as over IPMI")
	flags.Var(cliflag.InterfacesByKind(&s.DefaultInterfaces), "default-interface",
		"an interface for new nodes that name none, such as boot=redfish-virtual-media; may be repeated "+
			"(default: the hardware type's)")
	flags.StringVar(&s.KernelParams, "kernel-params", "nofb vga=normal",
		"kernel `PARAMETERS` of the agent, for nodes that name none")
	flags.StringVar(&s.InspectionKernelParams, "inspection-kernel-params", "",
		"further kernel `PARAMETERS` of the boots that inspect, such as ipa-inspection-collectors")
	flags.BoolVar(&s.SkipImageInspection, "disable-deep-image-inspection", false,
		"have the agent write disk images without checking them for unsafe content")
	flags.StringSliceVar(&s.ImageFormats, "permitted-image-formats", defaults.ImageFormats,
		"`FORMATS` of the disk images that the agent may write")
	flags.Var(cliflag.OneOf(&o.imageDownloadSource, "http", "local"), "image-download-source",
		"where agents fetch disk images: their origin, or our cache")
	flags.Var(cliflag.OneOf(&s.ISODownloadSource, "local", "http"), "ramdisk-image-download-source",
		"where BMCs fetch ready-made ISOs: our cache, or their origin")
	flags.StringSliceVar(&o.fileRoots, "file-root", nil, "`DIR` that file:// URLs may reach (default: none)")
	flags.StringVar(&o.imageCAFile, "image-ca-file", "",
		"`FILE` of certificate authorities to trust for downloads, beside the system's")
	flags.Var(&o.cacheSize, "cache-size", "most disk space for downloads")

	flags.StringVar(&o.conductorName, "conductor-name", hostName, "`NAME` of this conductor in the API and the history")
	flags.StringVar(&o.ConductorGroup, "conductor-group", "", "`GROUP` whose nodes this conductor works on")
	flags.DurationVar(&o.leaseTTL, "lease-ttl", 15*time.Second, "how long a silent conductor keeps its nodes")
	flags.DurationVar(&o.powerSyncInterval, "power-sync-interval", time.Minute, "time between power polls of a node")
	o.sensors.register(flags)
	flags.BoolVar(&o.restorePower, "restore-power", false, "switch a machine back when a poll finds its power changed")
	flags.BoolVar(&o.recordConsoles, "record-consoles", false,
		"record the serial console of every boot, also of nodes without a console interface")
	flags.BoolVar(&s.KeepOnAfterFailedDeploy, "keep-on-after-failed-deploy", false,
		"leave a machine on when its deploy fails, for nodes that do not say")
	flags.Var(&o.socatListen, "socat-listen",
		"`HOST:FIRST-LAST` for the TCP ports of ipmitool-socat consoles, which have no authentication (default: off)")
	flags.BoolVar(&s.FastTrack, "fast-track", false, "keep the agent running from one operation to the next")
	flags.BoolVar(&o.automatedClean, "automated-clean", true,
		"clean on provide and undeploy, for nodes that do not say")
	flags.BoolVar(&s.BIOSBootloader, "bios-bootloader", false,
		"let the agent run a partition image's own grub-install on BIOS machines")
	flags.BoolVar(&s.EraseDisks, "erase-disks", false,
		"have automated cleaning erase whole disks, not just their metadata")
	registerCleaningRunbooks(flags, &s.CleaningRunbooks)
	flags.IntVar(&s.MaxConcurrentCleans, "max-concurrent-cleans", defaults.MaxConcurrentCleans,
		"most nodes cleaned at once; the others queue")
	flags.DurationVar(&s.AgentTimeout, "agent-timeout", defaults.AgentTimeout,
		"how long a machine may take to boot into its agent, and the agent may send no heartbeat in a custom step")
	flags.DurationVar(&s.BootRetryTime, bootRetryFlag, 0,
		"how long a network boot may go without an agent calling before the machine is restarted (default: never)")
	flags.DurationVar(&s.AgentStepTimeout, "agent-step-timeout", defaults.AgentStepTimeout,
		"how long one of the agent's stock steps, or a BMC's task, may take")
	flags.DurationVar(&s.PowerTimeout, "power-timeout", defaults.PowerTimeout,
		"how long a BMC may take to switch power or eject media")
	flags.DurationVar(&s.SoftPowerTimeout, "soft-power-timeout", defaults.SoftPowerTimeout,
		"how long an operating system may take to shut down")
	flags.DurationVar(&s.POSTTime, "post-time", defaults.POSTTime,
		"how long a POST is taken to last where the BMC gives no sign of its end")
	flags.BoolVar(&s.VerifyBMCClock, "verify-bmc-clock", false, "have verification set a BMC's clock, if it is wrong")
	flags.DurationVar(&s.RetryTime, "bmc-retry-time", defaults.RetryTime,
		"how long a step keeps trying a BMC that gives no usable answer")
	flags.DurationVar(&o.historyRetention, "history-retention", 90*24*time.Hour,
		"how long a deleted node's history, and a rollout that has ended, are kept")
	flags.DurationVar(&o.eraseRetention, eraseRetentionFlag, 0,
		"how long an erase record is kept; 0 keeps them for ever")
	flags.DurationVar(&o.mediaRetention, "media-retention", 90*24*time.Hour,
		"how long a deleted node's ISO is still served, unless its machine boots something else")
	o.registerAccess(flags)
	o.Logging.Register(flags)
}

// registerAccess adds the flags for reaching BMCs and agents.
func (o *Options) registerAccess(flags *pflag.FlagSet) {
	defaults, s := registry.Options{}.WithDefaults(), &o.bmcOptions
	flags.DurationVar(&s.RedfishTimeouts.Connect, "bmc-connect-timeout", defaults.RedfishTimeouts.Connect,
		"how long a Redfish BMC may take to accept a connection")
	flags.DurationVar(&s.RedfishTimeouts.Read, "bmc-read-timeout", defaults.RedfishTimeouts.Read,
		"how long it may take to answer a read, a login or a logout")
	flags.DurationVar(&s.RedfishTimeouts.Write, "bmc-write-timeout", defaults.RedfishTimeouts.Write,
		"how long it may take to answer a write, or stall an upload")
	flags.Var(cliflag.OneOf(&s.RedfishDefaults.AuthType, "auto", "session", "basic"), "redfish-auth-type",
		"how to log in, for nodes that do not say")
	flags.StringVar(&s.RedfishDefaults.VerifyCA, "redfish-verify-ca", "true",
		"`BOOL|PATH`: check BMCs' certificates against the system's roots, not at all, "+
			"or against a PEM file or folder; for nodes that do not say, and a path also for those that say true")
	flags.Var(cliflag.OneOf(&s.RedfishDefaults.TLSMinimum, "1.2", "1.1", "1.3"), "redfish-tls-minimum-version",
		"oldest TLS to accept, for nodes that do not say")
	flags.StringVar(&s.RedfishDefaults.TLSCiphers, "redfish-tls-ciphers", "",
		"OpenSSL cipher `LIST` for TLS 1.2 and older, for nodes that do not say (default: HIGH)")
	flags.DurationVar(&s.IPMITimeout, "ipmi-timeout", defaults.IPMITimeout,
		"how long an IPMI BMC may take over one answer")
	flags.StringVar(&s.IPMICipherSuite, "ipmi-cipher-suite", "",
		"cipher suite `NUMBER`, for nodes that do not say (default: 17, then 3)")
	flags.StringVar(&o.settings.AgentVerifyCA, "agent-verify-ca", "true",
		"`BOOL|PATH`: as --redfish-verify-ca, for agents that send no certificate with their heartbeat, "+
			"on nodes that do not say")
}

// checkAccess checks the flags of registerAccess. Only a conductor reads the certificate authorities, since the hosts
// of other roles may not have the files.
func (o *Options) checkAccess() (failures []error) {
	s := &o.bmcOptions
	if err := redfish.CheckCiphers(s.RedfishDefaults.TLSCiphers); err != nil {
		failures = append(failures, fmt.Errorf("--redfish-tls-ciphers: %w", err))
	}
	for flag, value := range map[string]string{
		"--redfish-verify-ca": s.RedfishDefaults.VerifyCA, "--agent-verify-ca": o.settings.AgentVerifyCA,
	} {
		if _, path := driverinfo.ParseVerifyCA(value); path != "" && o.has(roleConductor) {
			if _, err := authorities.Read(path); err != nil {
				failures = append(failures, fmt.Errorf("%s must be true, false or a path: %w", flag, err))
			}
		}
	}
	info := map[string]any{"ipmi_address": "any", "ipmi_cipher_suite": s.IPMICipherSuite}
	if _, err := ipmi.ParseConfig(info); err != nil {
		failures = append(failures, fmt.Errorf("--ipmi-cipher-suite stands in for a key: %w", err))
	}
	return failures
}

func (o *Options) has(role string) bool { return slices.Contains(o.roles, role) }

// HasAllRoles reports whether this process is a complete service by itself.
func (o *Options) HasAllRoles() bool {
	return o.has(roleAPI) && o.has(roleConductor) && o.has(roleBoot)
}

// Check refuses flags that cannot work and normalises the rest, before anything is started.
func (o *Options) Check(flags *pflag.FlagSet) error {
	for i, role := range o.roles {
		if o.roles[i] = strings.ToLower(strings.TrimSpace(role)); !slices.Contains(Roles, o.roles[i]) {
			return fmt.Errorf("--roles: %q is not one of %s", role, strings.Join(Roles, ", "))
		}
	}
	failures := o.checkAccess()
	flags.VisitAll(func(flag *pflag.Flag) {
		length, err := flags.GetDuration(flag.Name)
		isOff := length == 0 && slices.Contains([]string{bootRetryFlag, sensorIntervalFlag, eraseRetentionFlag}, flag.Name)
		if err == nil && !isOff && length < 10*time.Millisecond {
			failures = append(failures, fmt.Errorf("--%s must be at least 10ms", flag.Name))
		}
	})
	for message, broken := range map[string]bool{
		"--roles names no role":                                  len(o.roles) == 0,
		"--conductor-name is empty":                              o.has(roleConductor) && o.conductorName == "",
		"--max-concurrent-cleans must be at least 1":             o.settings.MaxConcurrentCleans < 1,
		"--tls-cert and --tls-key go together":                   (o.TLSCert == "") != (o.tlsKey == ""),
		"--boot-tls-cert and --boot-tls-key go together":         (o.bootTLSCert == "") != (o.bootTLSKey == ""),
		"--media-tls-cert and --media-tls-key go together":       (o.mediaTLSCert == "") != (o.mediaTLSKey == ""),
		"--media-tls-cert needs --media-listen":                  o.mediaTLSCert != "" && o.mediaListen == "",
		"--discovery needs --deploy-kernel and --deploy-ramdisk": o.discovery && o.has(roleBoot) && len(o.settings.DeployKernel) == 0,
	} {
		if broken {
			failures = append(failures, errors.New(message))
		}
	}
	failures = append(failures, o.checkMakeAdmin(), o.checkLogins(), o.webhook.check(o.Version))
	o.completeAddresses(flags)
	o.ConductorGroup = strings.ToLower(o.ConductorGroup)
	o.settings.SkipAutomatedClean = !o.automatedClean
	o.settings.CacheImages = o.imageDownloadSource == "local"
	return errors.Join(failures...)
}
