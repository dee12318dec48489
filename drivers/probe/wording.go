package probe

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"unironic/drivers/redfish"
	"unironic/internal/redact"
)

var (
	// preamble is how a driver's error starts: what was done, where, and the kind of failure.
	preamble = regexp.MustCompile(
		`^(?:.*? at BMC \S+: )?(?:log in: )?(?:not supported: |credentials refused: |no usable answer: )?`)
	// There is no node yet, so a driver's advice about driver_info is put in terms of the command line.
	asFlags = strings.NewReplacer(
		"driver_info redfish_username and redfish_password", "--username and --password",
		"driver_info ipmi_username, ipmi_password and ipmi_priv_level",
		"--username, --password and --driver-info ipmi_priv_level",
		"in driver_info redfish_username", "in --username",
		"driver_info ipmi_username", "--username",
		"driver_info ipmi_password", "--password",
		"driver_info redfish_address", "the address",
		"driver_info ipmi_address and ipmi_port", "the address",
		"Get Channel Authentication Capabilities: no usable answer: ", "",
		" or --redfish-tls-minimum-version", "",
		" or --redfish-tls-ciphers", "",
		".; ", "; ",
		"start the service with", "run unironic with",
		"driver_info ", "--driver-info ",
	)
)

// reason is a driver's error without what the report says already.
func (b *BMC) reason(err error) string {
	return redact.Text(asFlags.Replace(preamble.ReplaceAllString(err.Error(), "")), b.Target.Password)
}

// quote is for a BMC's own words, which might repeat the password.
func (b *BMC) quote(text string) string { return redact.Quote(text, b.Target.Password) }

func describeTLS(greeting redfish.Greeting) *TLS {
	if greeting.TLS == nil {
		return &TLS{Finding: Finding{Verdict: No, Detail: "plain HTTP, so the password is not encrypted", Tried: true}}
	}
	leaf := greeting.TLS.PeerCertificates[0]
	described := &TLS{
		Version: tls.VersionName(greeting.TLS.Version), SHA256: fmt.Sprintf("%x", sha256.Sum256(leaf.Raw)),
		Expires: leaf.NotAfter.UTC(),
	}
	detail := described.Version + "; the certificate is "
	if greeting.Distrust == nil {
		described.Finding = Finding{Yes, detail + "trusted until " + described.Expires.Format(time.DateOnly), true}
		return described
	}
	var flaws []string
	if bytes.Equal(leaf.RawIssuer, leaf.RawSubject) {
		flaws = append(flaws, "self-signed")
	}
	advice := "set redfish_verify_ca to false"
	_, otherName := errors.AsType[x509.HostnameError](greeting.Distrust)
	_, unknownIssuer := errors.AsType[x509.UnknownAuthorityError](greeting.Distrust)
	switch now := time.Now(); {
	case now.After(leaf.NotAfter):
		flaws, advice = append(flaws, "expired since "+described.Expires.Format(time.DateOnly)), "renew it, or "+advice
	case now.Before(leaf.NotBefore):
		flaws = append(flaws, "not valid before "+leaf.NotBefore.UTC().Format(time.DateOnly))
	case otherName && len(leaf.DNSNames) > 0:
		flaws = append(flaws, "made out to "+redact.Line(leaf.DNSNames[0], 80))
		advice += ", or use that name and trust its issuer"
	case otherName:
		flaws = append(flaws, "not made out to this address")
	case unknownIssuer && flaws != nil:
		advice += ", or to a file with it"
	case unknownIssuer:
		flaws, advice = append(flaws, "from an unknown CA"), advice+", or to a file with that CA"
	default:
		flaws = append(flaws, "not usable ("+redact.Line(greeting.Distrust.Error(), 200)+")")
	}
	described.Finding = Finding{Partly, detail + strings.Join(flaws, " and ") + ": " + advice, true}
	return described
}

// counted writes a number with its noun.
func counted(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", number, noun)
}

func listed[Word ~string](words []Word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, ", ")
}
