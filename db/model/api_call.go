package model

import "time"

// APICall is a GET request that an inspection rule's api-call action asks for. Its URL, headers and proxies are secrets.
type APICall struct {
	// Rule is the rule's UUID. Of a Sensitive one, no message may even name the host.
	Rule      string            `json:"rule"`
	Sensitive bool              `json:"sensitive,omitempty"`
	URL       string            `json:"url"`
	Headers   map[string]string `json:"headers,omitempty"`
	Proxies   map[string]string `json:"proxies,omitempty"`
	// Timeout bounds each attempt. The pause after the second attempt is twice Backoff, and it doubles from there.
	Timeout time.Duration `json:"timeout"`
	Retries int           `json:"retries"`
	Backoff time.Duration `json:"backoff"`
}
