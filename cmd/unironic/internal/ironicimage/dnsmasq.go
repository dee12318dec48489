package ironicimage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// RunDnsmasq replaces this process with dnsmasq, which hands out addresses and iPXE. It is the one
// container of the pod that may open their ports.
func (c *Container) RunDnsmasq(ctx context.Context) error {
	c.warnAboutIgnored()
	own, err := c.awaitAddress(ctx)
	if err != nil {
		return err
	}
	folder := filepath.Join(c.dataFolder(), "dnsmasq")
	config, err := c.dnsmasqConfig(own, folder)
	if err != nil {
		return err
	}
	if err := c.copyLoaders(filepath.Join(folder, "tftp")); err != nil {
		return err
	}
	configFile := filepath.Join(folder, "dnsmasq.conf")
	if err := os.WriteFile(configFile, []byte(config), 0o644); err != nil {
		return err
	}
	program, err := exec.LookPath("dnsmasq")
	if err != nil {
		program = "/usr/sbin/dnsmasq" // not on an ordinary user's PATH
	}
	arguments := []string{
		program, "--keep-in-foreground", "--log-facility=-", "--pid-file=", "--conf-file=" + configFile,
	}
	return fmt.Errorf("run %s: %w", program, syscall.Exec(program, arguments, os.Environ()))
}

// efiLoaders returns the file names that ironic-image uses, since a site's own DHCP server may hand those out.
func (c *Container) efiLoaders() (x86, arm string) {
	base := cmp.Or(c.text("SNP_BASENAME"), "snponly")
	return base + "-x86_64.efi", base + "-arm64.efi"
}

func (c *Container) loaderFolder() string {
	return c.path(cmp.Or(c.text("IPXE_CUSTOM_FIRMWARE_DIR"), "/shared/custom_ipxe_firmware"))
}

func (c *Container) copyLoaders(target string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	custom := c.loaderFolder()
	x86, arm := c.efiLoaders()
	for name, sources := range map[string][]string{
		"undionly.kpxe": {filepath.Join(custom, "undionly.kpxe"), "/usr/lib/ipxe/undionly.kpxe"},
		x86:             {filepath.Join(custom, x86), "/usr/lib/ipxe/snponly.efi"},
		arm:             {filepath.Join(custom, arm)},
	} {
		var content []byte
		for _, source := range sources {
			if content, _ = os.ReadFile(source); len(content) > 0 {
				break
			}
		}
		if len(content) == 0 {
			c.log.Warn().Msgf("%s is missing, so machines that need it cannot boot from the network", sources[0])
		} else if err := os.WriteFile(filepath.Join(target, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (c *Container) dnsmasqConfig(own address, folder string) (string, error) {
	if own.device == "" {
		return "", errors.New("no network interface has IRONIC_IP: name the one for DHCP with PROVISIONING_INTERFACE")
	}
	var lines []string
	add := func(option string, values ...string) {
		for _, value := range values {
			if value = strings.TrimSpace(value); strings.ContainsAny(value, "\r\n") {
				c.refuse("the value for dnsmasq's %s has a line break: %q", option, value)
			} else if value != "" {
				lines = append(lines, option+"="+value)
			}
		}
	}
	lines = append(lines, "bind-dynamic", "enable-tftp", "log-dhcp")
	add("interface", own.device)
	add("except-interface", strings.Split(cmp.Or(c.text("DNSMASQ_EXCEPT_INTERFACE"), "lo"), ",")...)
	add("port", c.port(0, "DNS_PORT"))
	add("tftp-root", filepath.Join(folder, "tftp"))
	add("dhcp-leasefile", filepath.Join(folder, "leases"))
	add("dhcp-range", strings.Split(c.text("DHCP_RANGE"), ";")...)
	add("dhcp-host", strings.Split(c.text("DHCP_HOSTS"), ";")...)
	add("dhcp-ignore", c.text("DHCP_IGNORE"))

	dns := strings.Trim(c.text("DNS_IP"), "[]")
	if dns == "provisioning" {
		dns = own.ip.String()
	}
	// An option without a value keeps dnsmasq from advertising its own address for it.
	if strings.Contains(dns, ":") {
		add("dhcp-option", "option6:dns-server,["+dns+"]")
	} else {
		add("dhcp-option", strings.TrimSuffix("option:dns-server,"+dns, ","))
	}
	add("dhcp-option", strings.TrimSuffix("option:router,"+c.text("GATEWAY_IP"), ","))
	add("dhcp-option", strings.Split(c.text("DHCP_OPTIONS"), ";")...)

	script := c.bootURL(own) + "/boot.ipxe"
	x86, arm := c.efiLoaders()
	add("dhcp-userclass", "set:ipxe,iPXE")
	if own.ip.Is4() {
		server := ",," + own.ip.String()
		add("dhcp-match", "set:ipxe,175", "set:x86,option:client-arch,7", "set:x86,option:client-arch,9",
			"set:arm,option:client-arch,11")
		add("dhcp-boot", "tag:ipxe,"+script, "tag:!ipxe,tag:x86,"+x86+server, "tag:!ipxe,tag:arm,"+arm+server,
			"tag:!ipxe,tag:!x86,tag:!arm,undionly.kpxe"+server)
	} else {
		const bootFile = "option6:bootfile-url,"
		tftp := strings.TrimRight(cmp.Or(c.text("IRONIC_TFTP_URL"), "tftp://["+own.ip.String()+"]"), "/")
		lines = append(lines, "enable-ra")
		add("ra-param", own.device+",0,0")
		add("dhcp-match", "set:arm,option6:61,11")
		add("dhcp-option", "tag:ipxe,"+bootFile+script, "tag:!ipxe,tag:arm,"+bootFile+tftp+"/"+arm,
			"tag:!ipxe,tag:!arm,"+bootFile+tftp+"/"+x86)
	}
	return strings.Join(lines, "\n") + "\n", c.refusal()
}
