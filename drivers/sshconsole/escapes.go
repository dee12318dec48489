package sshconsole

import "bytes"

// escape is a row of keys that leaves the console.
type escape struct {
	// after, if not empty, is what must come before the keys. It is itself ordinary input.
	after, keys string
}

// escapeFilter takes escapes out of the input. It judges each key by what the BMC will have got before it, so neither
// a pause nor a removal can form an escape. It holds nothing back, so a lone ESC works in a firmware's menu.
type escapeFilter struct {
	escapes []escape
	// sent is the end of all earlier results.
	sent []byte
}

// strip removes each escape. Of one that began in an earlier call, it can only remove the rest.
func (f *escapeFilter) strip(keys []byte) []byte {
	const longestEscape = 8
	all, earlier := bytes.Clone(f.sent), len(f.sent)
	for _, key := range keys {
		all = append(all, key)
		for _, e := range f.escapes {
			if bytes.HasSuffix(all, []byte(e.after+e.keys)) {
				all = all[:max(earlier, len(all)-len(e.keys))]
				break
			}
		}
	}
	f.sent = bytes.Clone(lastBytes(all, longestEscape))
	return all[earlier:]
}

func lastBytes(text []byte, n int) []byte { return text[max(0, len(text)-n):] }
