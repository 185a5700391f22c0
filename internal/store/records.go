package store

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"go.etcd.io/bbolt"
)

// A record is a CRC-32 and then JSON, gzipped if it is long. bbolt checks no data page itself.
// Buckets are flat, and every value in them is a record.
const compressAbove = 4 << 10

func put[T any](tx *bbolt.Tx, bucket, key string, value T) error {
	b, err := tx.CreateBucketIfNotExists([]byte(bucket))
	if err != nil {
		return err
	}
	b.FillPercent = 0.9 // keys mostly come in order
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return b.Put([]byte(key), seal(body))
}

func get[T any](tx *bbolt.Tx, bucket, key string) (value T, found bool, err error) {
	if !has(tx, bucket, key) {
		return value, false, nil
	}
	value, err = decode[T](tx, tx.Bucket([]byte(bucket)).Get([]byte(key)))
	return value, err == nil, err
}

// each visits the records whose keys start with prefix, in key order.
func each[T any](tx *bbolt.Tx, bucket, prefix string, visit func(key string, value T) error) error {
	b := tx.Bucket([]byte(bucket))
	if b == nil {
		return nil
	}
	c := b.Cursor()
	for key, sealed := c.Seek([]byte(prefix)); key != nil && bytes.HasPrefix(key, []byte(prefix)); key, sealed = c.Next() {
		value, err := decode[T](tx, sealed)
		if err != nil {
			return fmt.Errorf("read record %q in %q: %w", key, bucket, err)
		}
		if err := visit(string(key), value); err != nil {
			return err
		}
	}
	return nil
}

func has(tx *bbolt.Tx, bucket, key string) bool {
	b := tx.Bucket([]byte(bucket))
	return b != nil && b.Get([]byte(key)) != nil
}

// save, load and list are put, get and each in a transaction of their own. A missing record loads as zero.
func save[T any](s *Store, bucket, key string, value T) error {
	return s.update(func(tx *bbolt.Tx) error { return put(tx, bucket, key, value) })
}

func load[T any](s *Store, bucket, key string) (value T, err error) {
	err = s.view(func(tx *bbolt.Tx) (err error) {
		value, _, err = get[T](tx, bucket, key)
		return err
	})
	return value, err
}

func list[T any](s *Store, bucket, prefix string) ([]T, error) {
	values := []T{}
	err := s.view(func(tx *bbolt.Tx) error {
		return each(tx, bucket, prefix, func(_ string, value T) error {
			values = append(values, value)
			return nil
		})
	})
	return values, err
}

// sequenceKey sorts as n does.
func sequenceKey(n int) string { return fmt.Sprintf("%010d", n) }

func seal(body []byte) []byte {
	if len(body) > compressAbove {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(body) // a Buffer cannot fail
		_ = w.Close()
		body = packed.Bytes()
	}
	return append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(body)), body...)
}

func unseal(sealed []byte) ([]byte, error) {
	if len(sealed) <= crc32.Size || binary.BigEndian.Uint32(sealed) != crc32.ChecksumIEEE(sealed[crc32.Size:]) {
		return nil, errors.New("wrong checksum")
	}
	return sealed[crc32.Size:], nil
}

func decode[T any](tx *bbolt.Tx, sealed []byte) (value T, err error) {
	body, err := unseal(sealed)
	if err != nil {
		return value, err
	}
	const gzipMagic = 0x1f
	var text io.Reader = bytes.NewReader(body)
	if body[0] == gzipMagic {
		if text, err = gzip.NewReader(text); err != nil {
			return value, err
		}
	}
	if err = json.NewDecoder(text).Decode(&value); err == nil {
		err = upgrade(tx, &value)
	}
	return value, err
}
