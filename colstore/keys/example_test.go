package keys_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"regexp"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/keys"
	"github.com/halitedb/halite/colstore/parallel"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/storage"
)

// A crawl keeps three versions of each page. A batch job then files each link
// under the page that it points to.
func Example_webTable() {
	ctx := context.Background()
	svc, closeStore := newService("web", colstore.FamilySchema{Name: "contents", Versions: 3}, colstore.FamilySchema{Name: "anchor"})
	defer closeStore()
	check(svc.Split(ctx, "web", []byte("net.")))

	for crawl, page := range []struct{ url, html string }{
		{"https://www.example.com/", "first"},
		{"https://www.example.com/", "second"},
		{"https://www.example.com/", "third"},
		{"https://www.example.com/", "fourth"},
		{"https://blog.example.com/", `<a href="https://www.example.com/">home</a>`},
		{"https://example.org/news", `<a href="https://WWW.example.com#top">a shop</a>`},
	} {
		row := must(keys.EncodeURL(page.url))
		check(svc.Mutate(ctx, "web", colstore.NewMutation(row).PutAt("contents", nil, int64(crawl), []byte(page.html))))
	}

	link := regexp.MustCompile(`<a href="(.*?)">(.*?)</a>`)
	var pages service.Scan
	pages.Columns = []colstore.Columns{{Family: "contents"}}
	check(parallel.Scan(ctx, svc, "web", pages, 4, func(ctx context.Context, _ parallel.Split, s service.Scanner) error {
		for s.Next() {
			page := s.Cell()
			for _, a := range link.FindAllSubmatch(page.Value, -1) {
				target := must(keys.EncodeURL(string(a[1])))
				if err := svc.Mutate(ctx, "web", colstore.NewMutation(target).Put("anchor", page.Row, a[2])); err != nil {
					return err
				}
			}
		}
		return nil
	}))

	site := service.Scan{Ranges: must(keys.Site("example.com"))}
	site.Versions = 10
	each(svc, "web", site, func(c *colstore.Cell) { fmt.Printf("%s %s:%s %s\n", c.Row, c.Family, c.Qualifier, c.Value) })
	// Output:
	// com.example.blog:https/ contents: <a href="https://www.example.com/">home</a>
	// com.example.www:https/ anchor:com.example.blog:https/ home
	// com.example.www:https/ anchor:org.example:https/news a shop
	// com.example.www:https/ contents: fourth
	// com.example.www:https/ contents: third
	// com.example.www:https/ contents: second
}

// A page's total and its count for the day change together.
func Example_counters() {
	svc, closeStore := newService("views", colstore.FamilySchema{Name: "n"})
	defer closeStore()

	row := keys.HashPrefixed([]byte("/pricing"))
	for _, day := range []string{"2026-03-01", "2026-03-01", "2026-03-02"} {
		view := colstore.NewMutation(row).Increment("n", []byte("total"), 1).Increment("n", []byte(day), 1)
		counts := must(svc.Apply(context.Background(), "views", nil, view)).Cells
		fmt.Println(day, binary.BigEndian.Uint64(counts[1].Value), "of", binary.BigEndian.Uint64(counts[0].Value))
	}
	// Output:
	// 2026-03-01 1 of 1
	// 2026-03-01 2 of 2
	// 2026-03-02 1 of 3
}

// An inbox as a row for each message, and as a row for each user.
func Example_tallAndWide() {
	ctx := context.Background()
	tall, closeTall := newService("inbox", colstore.FamilySchema{Name: "m"})
	defer closeTall()
	wide, closeWide := newService("inbox", colstore.FamilySchema{Name: "m"})
	defer closeWide()

	day := func(n int) keys.Part { return keys.Time(time.Date(2026, 3, n, 0, 0, 0, 0, time.UTC)).Desc() }
	for i, m := range []struct{ user, subject string }{{"ann", "hello"}, {"ann", "lunch"}, {"ann", "minutes"}, {"anna", "invoice"}} {
		sent, subject := day(i+1), []byte(m.subject)
		check(tall.Mutate(ctx, "inbox", colstore.NewMutation(keys.Encode(keys.String(m.user), sent)).Put("m", nil, subject)))
		check(wide.Mutate(ctx, "inbox", colstore.NewMutation([]byte(m.user)).Put("m", keys.Encode(sent), subject)))
	}

	var sent time.Time
	newest := service.Scan{Ranges: []colstore.KeyRange{keys.Prefix(keys.String("ann"))}, Limit: 2}
	each(tall, "inbox", newest, func(c *colstore.Cell) {
		check(keys.Decode(c.Row, nil, &sent))
		fmt.Println("tall", sent.Format(time.DateOnly), string(c.Value))
	})

	days := must(keys.Between(nil, day(2), day(9)))
	var recent service.Read
	recent.Columns = []colstore.Columns{{Family: "m", Start: days.Start, End: days.End}}
	for _, c := range must(wide.Get(ctx, "inbox", recent, []byte("ann")))[0] {
		check(keys.Decode(c.Qualifier, &sent))
		fmt.Println("wide", sent.Format(time.DateOnly), string(c.Value))
	}
	// Output:
	// tall 2026-03-03 minutes
	// tall 2026-03-02 lunch
	// wide 2026-03-03 minutes
	// wide 2026-03-02 lunch
}

func ExampleSuperFamily() {
	ctx, ann := context.Background(), []byte("ann")
	svc, closeStore := newService("people", colstore.FamilySchema{Name: "address"})
	defer closeStore()
	const addresses = keys.SuperFamily("address")
	show := func(selection colstore.Selection) {
		rows := must(svc.Get(ctx, "people", service.Read{Selection: selection}, ann))
		for _, address := range must(addresses.Group(rows[0])) {
			for _, c := range address.Cells {
				fmt.Printf("%s.%s=%s\n", address.Name, c.Qualifier, c.Value)
			}
		}
	}

	m := colstore.NewMutation(ann)
	addresses.Put(m, []byte("home"), []byte("city"), []byte("Hallein"))
	addresses.Put(m, []byte("work"), []byte("city"), []byte("Salzburg"))
	addresses.Put(m, []byte("work"), []byte("floor"), []byte("3"))
	check(svc.Mutate(ctx, "people", m))
	show(addresses.Select([]byte("work")))

	check(svc.Mutate(ctx, "people", addresses.Delete(colstore.NewMutation(ann), []byte("work"))))
	show(addresses.Select())
	// Output:
	// work.city=Salzburg
	// work.floor=3
	// home.city=Hallein
}

// newService returns a store in memory with one table. A client of a server would do as well.
func newService(table string, families ...colstore.FamilySchema) (svc service.Service, closeStore func()) {
	store := must(colstore.Open(colstore.Options{Storage: storage.NewMemory()}))
	must(store.CreateTable(colstore.TableSchema{Name: table, Families: families}))
	return service.Embed(store), func() { check(store.Close()) }
}

func each(svc service.Service, table string, scan service.Scan, visit func(*colstore.Cell)) {
	scanner := must(svc.Scan(context.Background(), table, scan))
	defer scanner.Close()
	for scanner.Next() {
		visit(scanner.Cell())
	}
	check(scanner.Err())
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
