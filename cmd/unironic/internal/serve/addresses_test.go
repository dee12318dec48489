package serve

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAnAddressWithoutAPortMovesTheBootService(t *testing.T) {
	for args, want := range map[string][2]string{
		"--listen 192.0.2.1":                          {"192.0.2.1:6385", "192.0.2.1:6180"},
		"--listen [2001:db8::1]":                      {"[2001:db8::1]:6385", "[2001:db8::1]:6180"},
		"--listen 192.0.2.1 --boot-url http://nat":    {"192.0.2.1:6385", "192.0.2.1:6180"},
		"--listen 192.0.2.1 --boot-listen 192.0.2.2":  {"192.0.2.1:6385", "192.0.2.2:6180"},
		"--listen 192.0.2.1:6385":                     {"192.0.2.1:6385", "127.0.0.1:6180"},
		"--listen :6385 --media-url https://my-proxy": {":6385", "127.0.0.1:6180"},
	} {
		options, err := parse(strings.Fields(args)...)
		require.NoError(t, err, args)
		assert.Equal(t, want, [2]string{options.listen, options.bootListen}, args)
	}
}

func TestABootServiceThatMachinesCannotReachIsNoticed(t *testing.T) {
	for urls, want := range map[[2]string]bool{
		{"http://192.0.2.1:6385", "http://127.0.0.1:6180"}: true,
		{"https://api.example", "http://[::1]:6180"}:       true,
		{"http://localhost:6385", "http://127.0.0.1:6180"}: false,
		{"http://192.0.2.1:6385", "https://my-proxy"}:      false,
	} {
		service := Service{api: endpoint{url: urls[0]}, media: endpoint{url: urls[1]}}
		assert.Equal(t, want, service.bootIsOutOfReach(), urls)
	}
}
