package ironicimage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	bootRetryOption = "OS_PXE__BOOT_RETRY_TIMEOUT"
	powerOffOption  = "OS_DEPLOY__POWER_OFF_AFTER_DEPLOY_FAILURE"
)

// Service is the configuration that runironic starts serve with.
type Service struct {
	// Flags are values for flags of serve, by name.
	Flags map[string]string
	// BMCAuthorities is a folder of certificate authorities to trust, or "".
	BMCAuthorities string
	// NoProxy is the value for NO_PROXY. It has the pod's own address, from which the agent's images often come.
	NoProxy string

	container        *Container
	authenticated    bool
	credentialFolder string
}

// Service waits for the pod's address and credentials, and makes the folders that it needs.
func (c *Container) Service(ctx context.Context) (*Service, error) {
	c.warnAboutIgnored()
	data, html := c.dataFolder(), c.path("/shared/html")
	s := &Service{container: c, credentialFolder: filepath.Join(data, "credentials"), Flags: map[string]string{
		"data-dir": data, "static-dir": html, "image-ca-file": c.text("WEBSERVER_CACERT_FILE"),
	}}
	if folder := c.path("/certs/ca/bmc"); hasEntries(folder) {
		s.BMCAuthorities = folder
	}
	c.checkDatabase()
	c.addBehaviour(s.Flags)
	c.addAccess(s.Flags)
	c.addNodeDefaults(s.Flags)
	c.addRamdisk(s.Flags)
	c.addSensors(s.Flags)
	if err := c.refusal(); err != nil {
		return nil, err
	}
	own, err := c.awaitAddress(ctx)
	if err != nil {
		return nil, err
	}
	pod, err := c.awaitCredentials(ctx)
	if err != nil {
		return nil, err
	}
	images := filepath.Join(html, "images")
	if err := errors.Join(os.MkdirAll(s.credentialFolder, 0o700), os.MkdirAll(images, 0o755)); err != nil {
		return nil, fmt.Errorf("%w; /shared and /data must be volumes that can be written", err)
	}
	if err := errors.Join(pod.store(s.credentialFolder), s.trustBMCAuthorities()); err != nil {
		return nil, err
	}
	s.authenticated = len(pod.Htpasswd) > 0
	if s.Flags["allow-unauthenticated"] = strconv.FormatBool(!s.authenticated); s.authenticated {
		s.Flags["htpasswd-file"] = filepath.Join(s.credentialFolder, "htpasswd")
	} else {
		c.log.Warn().Msg("the pod has no IRONIC_HTPASSWD or /auth/ironic/htpasswd: " +
			"anyone who reaches the API controls every machine")
	}
	scheme := "http"
	if !c.enabled(true, "HTTPD_SERVE_NODE_IMAGES") {
		s.Flags["static-images"] = "none"
	}
	if len(pod.Certificate) > 0 {
		scheme, s.Flags["static-images"] = "https", "api"
		s.Flags["tls-cert"] = filepath.Join(s.credentialFolder, "tls.crt")
		s.Flags["tls-key"] = filepath.Join(s.credentialFolder, "tls.key")
	}
	c.addAddresses(s.Flags, own, scheme)
	s.NoProxy = strings.TrimPrefix(c.text("NO_PROXY", "no_proxy")+","+own.ip.String(), ",")
	return s, c.refusal()
}

func (c *Container) checkDatabase() {
	if c.text("UNIRONIC_DATABASE_URL") != "" {
		return
	}
	if c.enabled(false, "IRONIC_EXPOSE_JSON_RPC") || c.text("IRONIC_DEPLOYMENT") == "Conductor" {
		c.refuse("this pod is one of several (IRONIC_EXPOSE_JSON_RPC), which must share a PostgreSQL: " +
			"set UNIRONIC_DATABASE_URL")
	} else if c.enabled(false, "IRONIC_USE_MARIADB") {
		c.log.Warn().Str("variable", "IRONIC_USE_MARIADB").
			Msg("ignored: the database is a private PostgreSQL that lasts as long as its volume; " +
				"set UNIRONIC_DATABASE_URL for another")
	}
}

func (c *Container) addBehaviour(flags map[string]string) {
	flags["automated-clean"] = strconv.FormatBool(
		c.enabled(true, "OS_CONDUCTOR__AUTOMATED_CLEAN", "IRONIC_AUTOMATED_CLEAN"))
	flags["fast-track"] = strconv.FormatBool(c.enabled(true, "OS_DEPLOY__FAST_TRACK", "IRONIC_FAST_TRACK"))
	flags["discovery"] = strconv.FormatBool(
		c.enabled(false, "IRONIC_ENABLE_DISCOVERY", "IRONIC_INSPECTOR_ENABLE_DISCOVERY"))
	flags["image-download-source"] = c.text("OS_AGENT__IMAGE_DOWNLOAD_SOURCE")
	flags["ramdisk-image-download-source"] = c.text("IRONIC_BOOT_ISO_SOURCE")
	flags["agent-timeout"] = c.seconds(4800, "OS_CONDUCTOR__DEPLOY_CALLBACK_TIMEOUT").String()
	flags["boot-retry-time"] = c.seconds(1200, bootRetryOption).String()
	if !c.enabled(true, powerOffOption) {
		flags["keep-on-after-failed-deploy"] = "true"
	}
	c.addCleaningRunbooks(flags)
	flags["conductor-name"] = c.text("IRONIC_CONDUCTOR_HOST")
	if c.number(0, 1<<30, "OS_DEPLOY__ERASE_DEVICES_PRIORITY") > 0 {
		flags["erase-disks"] = "true"
	}
}

func (c *Container) addAddresses(flags map[string]string, own address, scheme string) {
	host := own.ip.String()
	if c.listensEverywhere() {
		host = ""
	}
	accessPort, httpPort := c.port(6385, "IRONIC_ACCESS_PORT"), c.port(80, "HTTP_PORT")
	flags["listen"], flags["boot-listen"] = net.JoinHostPort(host, c.apiPort()), net.JoinHostPort(host, httpPort)
	flags["api-url"], flags["boot-url"] = cmp.Or(c.text("IRONIC_BASE_URL"), own.url(scheme, accessPort)), c.bootURL(own)
	flags["boot-peer-url"] = own.url("http", httpPort)

	mediaScheme, mediaPort := "http", httpPort
	if certificate, key, given := c.keyPair("vmedia"); given {
		mediaScheme, mediaPort = "https", c.port(8083, "VMEDIA_TLS_PORT")
		flags["media-listen"], flags["media-url"] = net.JoinHostPort(host, mediaPort), own.url(mediaScheme, mediaPort)
		flags["media-tls-cert"], flags["media-tls-key"] = certificate, key
	}
	if external := strings.Trim(c.text("IRONIC_EXTERNAL_IP"), "[]"); external != "" {
		flags["media-api-url"] = scheme + "://" + net.JoinHostPort(external, accessPort)
		flags["media-url"] = mediaScheme + "://" + net.JoinHostPort(external, mediaPort)
	}
	flags["media-api-url"] = cmp.Or(c.text("IRONIC_EXTERNAL_CALLBACK_URL"), flags["media-api-url"])
	flags["media-url"] = cmp.Or(c.text("IRONIC_EXTERNAL_HTTP_URL"), flags["media-url"])
	if c.text("UNIRONIC_API_URL") != "" { // It is for all agents.
		delete(flags, "media-api-url")
	}
}
