package db

import (
	"bytes"
	"hash/crc32"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"unironic/db/model"
)

// signature is a Bloom filter of the trigrams, the runs of three bytes, in a node's spellings. No B-tree finds a part
// of a text, and pg_trgm is an extension that a site may not have. How the bits are chosen is part of the stored form.
type signature [64]byte

// signedFields each have a bit of their own, in this order, which is set if the field is unknown.
var signedFields = []model.SearchField{
	model.SpeltName, model.SpeltUUIDs, model.SpeltMACs, model.SpeltHosts, model.SpeltAddresses, model.SpeltSerials,
	model.SpeltDiskSerials,
}

// mostProbes is where testing a signature stops being cheaper than testing its entry.
const mostProbes = 12

func (s *signature) set(bit int) { s[bit/8] |= 0x80 >> (bit % 8) }

func (s *signature) addText(text []byte) {
	for i := 3; i <= len(text); i++ {
		s.set(len(signedFields) + int(crc32.ChecksumIEEE(text[i-3:i]))%(8*len(s)-len(signedFields)))
	}
}

// signatureOf covers all of one node's entries.
func signatureOf(entries []model.SearchEntry) (s signature) {
	for _, e := range entries {
		for i, text := range []string{e.Name, e.UUIDs, e.MACs, e.Hosts, e.Addresses, e.Serials, e.DiskSerials} {
			if s.addText([]byte(text)); text == "" {
				s.set(i)
			}
		}
	}
	return s
}

// probeFor has the bits of every text that matches a pattern of LIKE.
func probeFor(pattern string) (s signature) {
	var run []byte
	for i := 0; i < len(pattern); i++ {
		switch {
		case pattern[i] == '%', pattern[i] == '_':
			s.addText(run)
			run = run[:0]
		case pattern[i] == '\\' && i+1 < len(pattern):
			i++
			fallthrough
		default:
			run = append(run, pattern[i])
		}
	}
	s.addText(run)
	return s
}

func (s *signature) has(probe signature) bool {
	for i := range s {
		if s[i]&probe[i] != probe[i] {
			return false
		}
	}
	return true
}

// probesOf returns probes of which a node must have one, if it is not to fail the term. It is nil if there are none.
func probesOf(term model.SearchTerm) (probes []signature) {
	add := func(probe signature) {
		if !slices.ContainsFunc(probes, probe.has) {
			probes = append(slices.DeleteFunc(probes, func(other signature) bool { return other.has(probe) }), probe)
		}
	}
	for _, test := range term.AnyOf {
		field := slices.Index(signedFields, test.Field)
		if term.Negated || field < 0 || test.Comparison != model.IsLike {
			return nil
		}
		for _, pattern := range test.Operands {
			add(probeFor(pattern))
		}
		if term.Key != "" {
			var unknown signature
			unknown.set(field)
			add(unknown)
		}
	}
	if len(probes) > mostProbes || slices.Contains(probes, signature{}) {
		return nil
	}
	return probes
}

// signed narrows the entries s by the first term that has probes.
func (q *searchSQL) signed(terms []model.SearchTerm) string {
	for _, term := range terms {
		var tests []string
		for _, probe := range probesOf(term) {
			bits := q.arg(probe.bits(), "bit(512)")
			tests = append(tests, "signature & "+bits+" = "+bits)
		}
		if tests != nil {
			return " AND s.node_id = ANY (ARRAY(SELECT node_id FROM node_search_signatures WHERE " + anyOf(tests) + "))"
		}
	}
	return ""
}

func (s *signature) bits() pgtype.Bits {
	return pgtype.Bits{Bytes: bytes.Clone(s[:]), Len: int32(8 * len(s)), Valid: true}
}
