package routed

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"iter"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/filter"
	"github.com/halitedb/halite/colstore/remote"
)

// A leg is the part of a scan that one owner reads in one go. It travels in pages,
// each of which ends with a bookmark.
const (
	// pageSize is the size from which a page takes no more rows.
	pageSize = 64 << 10
	// maxPageSize is the size from which it takes no more cells either.
	maxPageSize = 4 << 20
)

// stage is how far a scan has come at a bookmark.
type stage uint8

const (
	beforeRow stage = iota
	withinRow       // from which no other leg can go on
	afterLeg
	afterScan
)

// bookmark is what another leg needs to go on from the end of a page.
type bookmark struct {
	Stage stage  `json:"stage,omitzero"`
	Row   []byte `json:"row,omitzero"` // the next, in stage beforeRow
	// Limit is what is left of the scan's, if it has one.
	Limit  int           `json:"limit,omitzero"`
	Memory filter.Memory `json:"memory,omitzero"`
}

var errMalformed = errors.New("malformed page of a scan")

// appendTo ends a message with the bookmark and its size.
func (b bookmark) appendTo(message []byte) []byte {
	text, _ := json.Marshal(b) // plain data cannot fail
	return binary.BigEndian.AppendUint32(append(message, text...), uint32(len(text)))
}

func cutBookmark(message []byte) (rest []byte, b bookmark, _ error) {
	end := len(message) - 4
	if end < 0 || uint64(binary.BigEndian.Uint32(message[end:])) > uint64(end) {
		return nil, b, errMalformed
	}
	start := end - int(binary.BigEndian.Uint32(message[end:]))
	err := json.Unmarshal(message[start:end], &b)
	return message[:start], b, err
}

// pages are those of a leg. Each is valid until the next call.
type pages interface {
	Next() ([]byte, error)
	Close()
}

func (s *Service) openLeg(ctx context.Context, owner colstore.Run, request []byte) (pages, error) {
	if owner == s.node.Run() { // which a stream would reach through the network
		own := new(ownPages)
		own.next, own.stop = iter.Pull(func(yield func([]byte) bool) {
			own.err = cmp.Or(s.serveScan(ctx, request, func(page []byte) error {
				if !yield(page) {
					return context.Canceled
				}
				return nil
			}), io.EOF)
		})
		return own, nil
	}
	stream, err := s.node.Stream(ctx, owner, methodScan, request)
	if err != nil {
		return nil, err
	}
	return stream, nil
}

// ownPages are read from the node's own store, as they are asked for.
type ownPages struct {
	next func() ([]byte, bool)
	stop func()
	err  error
}

func (p *ownPages) Next() ([]byte, error) {
	page, _ := p.next()
	return page, p.err
}

func (p *ownPages) Close() { p.stop() }

// serveScan reads a leg.
func (s *Service) serveScan(ctx context.Context, request []byte, send func([]byte) error) error {
	request, from, err := cutBookmark(request)
	if err != nil {
		return err
	}
	table, scan, err := remote.DecodeScan(ctx, request)
	if err != nil {
		return err
	}
	cells, err := s.Service.Scan(ctx, table, scan)
	if err != nil {
		return err
	}
	defer cells.Close()
	filtered, hasFilter := cells.(*filter.Scanner)
	if hasFilter {
		if err := filtered.Recall(from.Memory); err != nil {
			return err
		}
	}

	var page remote.CellWriter
	var row []byte
	rows := 0
	turn := func(b bookmark) error {
		if b.Limit = max(scan.Limit-rows, 0); hasFilter {
			b.Memory = filtered.Memory()
		}
		defer page.Reset()
		return send(b.appendTo(page.Bytes()))
	}
	for cells.Next() {
		c := cells.Cell()
		switch startsRow := !bytes.Equal(c.Row, row); {
		case startsRow:
			if len(page.Bytes()) >= pageSize {
				err = turn(bookmark{Stage: beforeRow, Row: c.Row})
			}
			row, rows = append(row[:0], c.Row...), rows+1
		case len(page.Bytes()) >= maxPageSize:
			err = turn(bookmark{Stage: withinRow})
		}
		if err != nil {
			return err
		}
		page.Add(c)
	}
	switch {
	case cells.Err() != nil:
		return cells.Err()
	case scan.Limit > 0 && rows == scan.Limit, hasFilter && filtered.Stopped():
		return turn(bookmark{Stage: afterScan})
	}
	return turn(bookmark{Stage: afterLeg})
}
