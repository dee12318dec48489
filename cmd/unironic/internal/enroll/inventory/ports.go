package inventory

import (
	"cmp"
	"encoding/hex"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"

	"unironic/cmd/unironic/internal/nodefile"
	"unironic/db/model"
)

var (
	// macForm matches the spellings of labels, switches and operating systems. Each has all twelve digits.
	macForm = regexp.MustCompile(strings.ReplaceAll(
		`\b(?:H{2}(?:[:-]H{2}){5}|H{2}(?:[ .]H{2}){5}|H{4}(?:[.: -]H{4}){2}|H{6}[:-]?H{6})\b`, "H", "[0-9a-f]"))
	// A word processor turns - into a dash.
	plainMAC      = strings.NewReplacer("\u2010", "-", "\u2011", "-", "\u2013", "-", "\u2014", "-", "0x", "")
	macSeparators = strings.NewReplacer(":", "", "-", "", ".", "", " ", "")
	shortNumber   = regexp.MustCompile(`^\d{1,11}$`)
)

// takePorts takes MAC addresses as text, or as records: bifrost's have "mac", and TripleO's and Ironic's "address".
func (r *Row) takePorts(c column, value any) {
	for _, item := range itemsOf(value) {
		fields, isRecord := item.(model.Object)
		if isRecord {
			item = cmp.Or(model.Text(fields, "address"), model.Text(fields, "mac"))
		}
		text, _ := nodefile.Text(item)
		addresses, ok := parseMACs(text)
		switch {
		case shortNumber.MatchString(text):
			r.Refuse("%s has too few digits for a MAC address; if a spreadsheet has dropped its zeros, %s", c, asTextAgain)
		case !ok:
			r.Refuse("%s must hold MAC addresses such as 52:54:00:12:34:56", c)
		}
		for _, address := range addresses {
			port := model.Object{}
			maps.Copy(port, fields)
			delete(port, "mac")
			if port["address"] = address; !slices.Contains(r.macs(), address) {
				r.Ports = append(r.Ports, port)
			}
		}
	}
}

func (r *Row) macs() (addresses []string) {
	for _, port := range r.Ports {
		addresses = append(addresses, model.Text(port, "address"))
	}
	return addresses
}

// parseMACs returns the addresses in their usual form, if the text has some and nothing else.
func parseMACs(text string) (addresses []string, ok bool) {
	text = plainMAC.Replace(strings.ToLower(tidy(text)))
	if strings.TrimFunc(macForm.ReplaceAllString(text, " "), func(r rune) bool {
		return isSeparator(r) || strings.ContainsRune(`[]"'`, r)
	}) != "" {
		return nil, false
	}
	for _, found := range macForm.FindAllString(text, -1) {
		octets, _ := hex.DecodeString(macSeparators.Replace(found)) // The form has only digits left.
		addresses = append(addresses, net.HardwareAddr(octets).String())
	}
	return addresses, addresses != nil
}
