package ycsb

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fastjson"
)

// familyPrefix comes before a column in the gateways' names for it.
const familyPrefix = familyName + ":"

// patience bounds the wait for a gateway's answer.
const patience = time.Minute

// REST is the address of a REST gateway, which is spoken to in JSON.
type REST string

// Connect implements Store.
func (addr REST) Connect(context.Context) (Client, error) {
	return &restClient{http: fasthttp.HostClient{
		Addr: string(addr), ReadTimeout: patience, ReadBufferSize: 64 << 10,
		DisablePathNormalizing: true, // which would escape a scan's asterisk
	}}, nil
}

type restClient struct {
	http     fasthttp.HostClient
	request  fasthttp.Request
	response fasthttp.Response
	parser   fastjson.Parser
	body     []byte
	cell     Cell
}

func (c *restClient) Put(_ context.Context, cells []Cell) error {
	encode := base64.StdEncoding.AppendEncode
	b := append(c.body[:0], `{"Row":[`...)
	for row := range byRow(cells) {
		b = append(encode(append(b, `{"key":"`...), row[0].Row), `","Cell":[`...)
		for _, cell := range row {
			c.cell.Column = append(append(c.cell.Column[:0], familyPrefix...), cell.Column...)
			b = encode(append(b, `{"column":"`...), c.cell.Column)
			b = append(encode(append(b, `","$":"`...), cell.Value), `"},`...)
		}
		b = append(b[:len(b)-1], `]},`...)
	}
	c.body = append(b[:len(b)-1], `]}`...)
	return c.do(fasthttp.MethodPut, string(cells[0].Row), c.body)
}

func (c *restClient) Get(_ context.Context, row []byte, visit Visitor) error {
	return c.read(string(row), visit)
}

// Scan is the gateway's scan in one request.
func (c *restClient) Scan(_ context.Context, start []byte, limit int, visit Visitor) error {
	return c.read(fmt.Sprintf("*?startrow=%s&limit=%d", start, limit), visit)
}

func (c *restClient) read(path string, visit Visitor) error {
	if err := c.do(fasthttp.MethodGet, path, nil); err != nil {
		return err
	}
	set, err := c.parser.ParseBytes(c.response.Body())
	if err != nil {
		return err
	}
	decode := func(dst *[]byte, object *fastjson.Value, key string) []byte {
		if err == nil {
			*dst, err = base64.StdEncoding.AppendDecode((*dst)[:0], object.GetStringBytes(key))
		}
		return *dst
	}
	for _, row := range set.GetArray("Row") {
		key := decode(&c.cell.Row, row, "key")
		for _, cell := range row.GetArray("Cell") {
			column := bytes.TrimPrefix(decode(&c.cell.Column, cell, "column"), []byte(familyPrefix))
			visit(key, column, decode(&c.cell.Value, cell, "$"))
		}
	}
	return err
}

func (c *restClient) do(method, path string, body []byte) error {
	c.request.Reset()
	c.request.Header.SetMethod(method)
	c.request.Header.SetContentType("application/json")
	c.request.Header.Set("Accept", "application/json")
	c.request.SetRequestURI("http://" + c.http.Addr + "/" + tableName + "/" + path)
	c.request.SetBodyRaw(body)
	if err := c.http.Do(&c.request, &c.response); err != nil {
		return err
	}
	if status := c.response.StatusCode(); status != fasthttp.StatusOK {
		return fmt.Errorf("%s %s: status %d: %.300s", method, path, status, c.response.Body())
	}
	return nil
}

func (c *restClient) Close() error {
	c.http.CloseIdleConnections()
	return nil
}
