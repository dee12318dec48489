package redfish

import (
	"crypto/tls"
	"fmt"
	"slices"
	"strings"

	"unironic/drivers/driverinfo"
)

// knownSuites gives each suite's OpenSSL name and the OpenSSL keywords that select it.
var knownSuites = []struct {
	id    uint16
	words string
}{
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, "ECDHE-ECDSA-AES128-GCM-SHA256 ECDHE ECDSA AES AES128 AESGCM"},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, "ECDHE-ECDSA-AES256-GCM-SHA384 ECDHE ECDSA AES AES256 AESGCM"},
	{tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-ECDSA-CHACHA20-POLY1305 ECDHE ECDSA CHACHA20"},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256, "ECDHE-ECDSA-AES128-SHA256 ECDHE ECDSA AES AES128 CBC SHA256"},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, "ECDHE-ECDSA-AES128-SHA ECDHE ECDSA AES AES128 CBC SHA1"},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA, "ECDHE-ECDSA-AES256-SHA ECDHE ECDSA AES AES256 CBC SHA1"},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, "ECDHE-RSA-AES128-GCM-SHA256 ECDHE ARSA AES AES128 AESGCM"},
	{tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, "ECDHE-RSA-AES256-GCM-SHA384 ECDHE ARSA AES AES256 AESGCM"},
	{tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-RSA-CHACHA20-POLY1305 ECDHE ARSA CHACHA20"},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256, "ECDHE-RSA-AES128-SHA256 ECDHE ARSA AES AES128 CBC SHA256"},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA, "ECDHE-RSA-AES128-SHA ECDHE ARSA AES AES128 CBC SHA1"},
	{tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA, "ECDHE-RSA-AES256-SHA ECDHE ARSA AES AES256 CBC SHA1"},
	{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, "AES128-GCM-SHA256 RSA ARSA AES AES128 AESGCM"},
	{tls.TLS_RSA_WITH_AES_256_GCM_SHA384, "AES256-GCM-SHA384 RSA ARSA AES AES256 AESGCM"},
	{tls.TLS_RSA_WITH_AES_128_CBC_SHA256, "AES128-SHA256 RSA ARSA AES AES128 CBC SHA256"},
	{tls.TLS_RSA_WITH_AES_128_CBC_SHA, "AES128-SHA RSA ARSA AES AES128 CBC SHA1"},
	{tls.TLS_RSA_WITH_AES_256_CBC_SHA, "AES256-SHA RSA ARSA AES AES256 CBC SHA1"},
}

var cipherSynonyms = map[string]string{
	"ALL": "HIGH", "DEFAULT": "HIGH", "KRSA": "RSA", "SHA": "SHA1", "AECDSA": "ECDSA",
	"ECDH": "ECDHE", "EECDH": "ECDHE", "KECDHE": "ECDHE", "KEECDH": "ECDHE",
}

// CheckCiphers refuses an OpenSSL cipher list that leaves nothing to offer.
func CheckCiphers(list string) error {
	if list != "" && len(cipherSuites(list)) == 0 {
		return fmt.Errorf("%s selects no supported cipher suite; use HIGH, or names such as AES256-GCM-SHA384",
			driverinfo.Show(list))
	}
	return nil
}

// cipherSuites reads an OpenSSL cipher list. Like OpenSSL it passes over words it does not know.
// The order is left to crypto/tls.
func cipherSuites(list string) []uint16 {
	terms := strings.FieldsFunc(strings.ToUpper(list), func(r rune) bool { return r == ':' || r == ',' || r == ' ' })
	var chosen []uint16
	for _, suite := range knownSuites {
		words := append(strings.Fields(suite.words), "HIGH", tls.CipherSuiteName(suite.id))
		var wanted, banned bool
		for _, term := range terms {
			term, _, _ = strings.Cut(term, "@")
			if !selects(strings.TrimLeft(term, "!-"), words) {
				continue
			}
			wanted = term[0] != '-'
			banned = banned || term[0] == '!'
		}
		if wanted && !banned {
			chosen = append(chosen, suite.id)
		}
	}
	return chosen
}

// selects reports whether a suite has every keyword of a term such as ECDHE+AESGCM.
func selects(term string, words []string) bool {
	for keyword := range strings.SplitSeq(term, "+") {
		if !slices.Contains(words, keyword) && !slices.Contains(words, cipherSynonyms[keyword]) {
			return false
		}
	}
	return true
}
