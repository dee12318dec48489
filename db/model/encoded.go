package model

import "encoding/json"

// StillEncoded stands for an object that is only passed on. No decoded object can be taken for it, since none holds a
// json.RawMessage.
func StillEncoded(encoded json.RawMessage) Object { return Object{"": encoded} }

// ForEncoding returns what StillEncoded was given, or else the object itself.
func ForEncoding(object Object) any {
	if encoded, is := object[""].(json.RawMessage); is {
		return encoded
	}
	return object
}
