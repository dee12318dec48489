package db

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"

	fastjson "github.com/segmentio/encoding/json"

	"unironic/db/model"
	"unironic/db/seal"
)

// objectColumn reads and writes a json column without rounding its numbers. Nil is stored as {}.
type objectColumn struct {
	object *model.Object
	// shallow is set by shallowRow.
	shallow bool
	// empty, if set, is shared by all the empty objects of a reader that changes none.
	empty model.Object
}

func (c objectColumn) Value() (driver.Value, error) {
	encoded, err := encodeObject(*c.object)
	return string(encoded), err
}

func (c objectColumn) Scan(src any) error {
	switch src := src.(type) {
	case []byte:
		return c.decode(src)
	case string:
		return c.decode([]byte(src))
	default:
		return fmt.Errorf("read a JSON object from %T", src)
	}
}

func (c objectColumn) decode(encoded []byte) error {
	if c.empty != nil && string(encoded) == "{}" {
		*c.object = c.empty
		return nil
	}
	if c.shallow {
		return decodeShallow(encoded, c.object)
	}
	return decodeObject(encoded, c.object)
}

func encodeObject(object model.Object) ([]byte, error) {
	if len(object) == 0 {
		return []byte("{}"), nil
	}
	return json.Marshal(object)
}

func decodeObject(encoded []byte, object *model.Object) error {
	*object = model.Object{}
	if string(encoded) == "{}" {
		return nil
	}
	return decodeStored(encoded, object)
}

// decodeStored is model.Decode for JSON that we wrote ourselves, and several times as fast.
func decodeStored(encoded []byte, into any) error {
	_, err := fastjson.Parse(encoded, into, fastjson.UseNumber)
	return err
}

// sealedColumn reads and writes a sealed bytea column. NULL leaves the value alone.
type sealedColumn struct {
	key    *seal.Key
	encode func() ([]byte, error)
	decode func([]byte) error
}

func (c sealedColumn) Value() (driver.Value, error) {
	plain, err := c.encode()
	return c.key.Seal(plain), err
}

func (c sealedColumn) Scan(src any) error {
	sealed, present := src.([]byte)
	if !present {
		return nil
	}
	return c.open(sealed)
}

func (c sealedColumn) open(sealed []byte) error {
	plain, err := c.key.Open(sealed)
	if err != nil {
		return model.Unreadable("a stored value", err.Error())
	}
	// The decoder's own error may quote the value, and its io.EOF would pass for a lost connection.
	if c.decode(plain) != nil {
		return model.Unreadable("a stored value", "it is not the JSON that is expected")
	}
	return nil
}

func sealedObject(key *seal.Key, object *model.Object) sealedColumn {
	return sealedColumn{
		key,
		func() ([]byte, error) { return encodeObject(*object) },
		func(plain []byte) error { return decodeObject(plain, object) },
	}
}

func sealedJSON[T any](key *seal.Key, value *T) sealedColumn {
	return sealedColumn{
		key,
		func() ([]byte, error) { return json.Marshal(value) },
		func(plain []byte) error { return model.Decode(plain, value) },
	}
}

func sealedText[T ~string | ~[]byte](key *seal.Key, text *T) sealedColumn {
	return sealedColumn{
		key,
		func() ([]byte, error) { return []byte(*text), nil },
		func(plain []byte) error { *text = T(plain); return nil },
	}
}
