package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/chzyer/readline"
)

const (
	historyLines = 1000
	// completionWait is how long Tab waits for the names of tables.
	completionWait = 2 * time.Second
)

// Interact takes commands from the process's terminal until exit, Ctrl-D or the end
// of ctx. Ctrl-C stops only the command in progress. History is kept in historyDir,
// if that can be made.
func (s *Shell) Interact(ctx context.Context, historyDir string) error {
	// History holds what was written to tables, and only its directory keeps it private.
	var historyFile string
	if os.MkdirAll(historyDir, 0o700) == nil {
		historyFile = filepath.Join(historyDir, "history")
	}
	editor, err := readline.NewEx(&readline.Config{
		HistoryFile: historyFile, HistoryLimit: historyLines, DisableAutoSaveHistory: true, EOFPrompt: "exit",
		AutoComplete: completer(func(typed string) ([]string, string) { return s.complete(ctx, typed) }),
	})
	if err != nil {
		return err
	}
	defer editor.Close()
	defer context.AfterFunc(ctx, func() { editor.Close() })()
	// A Ctrl-C between two commands must not end the process.
	betweenCommands := make(chan os.Signal, 1)
	signal.Notify(betweenCommands, os.Interrupt)
	defer signal.Stop(betweenCommands)

	ask := func(prompt string) (string, error) {
		if err := s.out.Flush(); err != nil {
			return "", err
		}
		editor.SetPrompt(prompt)
		return editor.Readline()
	}
	s.confirm = func(question string) (bool, error) {
		line, err := ask(question + " ")
		yes, _ := parseAnswer(line)
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return yes && err == nil, err
	}
	read := func(prompt string) (string, error) {
		line, err := ask(prompt)
		if err == nil && strings.TrimSpace(line) != "" {
			_ = editor.SaveHistory(line) // the shell works without
		}
		return line, err
	}

	s.say("%s", s.opts.Version)
	s.say(`Type "help" for the commands, and "exit" to leave.`)
	for n := 1; ctx.Err() == nil; n++ {
		line, err := read(fmt.Sprintf("halite:%03d:0> ", n))
		if err == nil {
			commandCtx, stop := signal.NotifyContext(ctx, os.Interrupt)
			err = s.runLine(commandCtx, line, func() (string, error) { return read(fmt.Sprintf("halite:%03d:1* ", n)) })
			stop()
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if !errors.Is(err, readline.ErrInterrupt) {
			return err
		}
		if errors.Is(err, errExit) {
			return nil
		} else if err != nil && !errors.Is(err, readline.ErrInterrupt) {
			s.report(err)
		}
	}
	return nil
}

// completer returns the words that may stand where the partial one ends the line.
type completer func(typed string) (words []string, partial string)

func (c completer) Do(line []rune, cursor int) (endings [][]rune, shared int) {
	words, partial := c(string(line[:cursor]))
	for _, word := range words {
		if ending, ok := strings.CutPrefix(word, partial); ok {
			endings = append(endings, []rune(ending))
		}
	}
	return endings, len([]rune(partial))
}

var (
	typingCommand  = regexp.MustCompile(`(?:^|[;=])\s*(?:\w+\.)?([a-z]\w*)$`)
	typingArgument = regexp.MustCompile(`(?:^|[;=])\s*(\w+)[\s(]+((['"]?)[\w:.-]*)$`)
)

func (s *Shell) complete(ctx context.Context, typed string) (words []string, partial string) {
	if match := typingCommand.FindStringSubmatch(typed); match != nil {
		return wrapEach("", commandNames(), " "), match[1]
	}
	match := typingArgument.FindStringSubmatch(typed)
	if match == nil {
		return []string{"\t"}, "" // a tab that is pasted, perhaps in a value, stays a tab
	}
	partial, mark := match[2], match[3]
	if mark == "" {
		mark = "'"
	}
	if c, err := findCommand(match[1]); err == nil && c.name == "help" {
		words = commandNames()
	} else if err == nil && c.takesTable() {
		ctx, cancel := context.WithTimeout(ctx, completionWait)
		defer cancel()
		words, _ = s.svc.Tables(ctx) // the command will report what is wrong
	}
	return wrapEach(mark, words, mark), partial
}

func commandNames() []string {
	names := slices.Collect(maps.Keys(aliases))
	for _, g := range groups() {
		for _, c := range g.commands {
			names = append(names, c.name)
		}
	}
	slices.Sort(names)
	return names
}

func wrapEach(before string, words []string, after string) (wrapped []string) {
	for _, word := range words {
		wrapped = append(wrapped, before+printable(word)+after)
	}
	return wrapped
}
