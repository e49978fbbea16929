package web

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"sync"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"kastellan/views"
)

// static has the JavaScript bundle only if make has built it.
//
//go:embed static
var static embed.FS

var assets = sync.OnceValue(func() views.Assets {
	hash := sha256.New()
	// Reading embedded files can't fail.
	_ = fs.WalkDir(static, ".", func(path string, _ fs.DirEntry, _ error) error {
		content, _ := static.ReadFile(path)
		hash.Write(content)
		return nil
	})
	_, err := fs.Stat(static, "static/bundle/main.js")
	return views.Assets{Version: hex.EncodeToString(hash.Sum(nil)[:6]), Script: err == nil}
})

func registerStatic(e *echo.Echo) views.Assets {
	files := echo.StaticDirectoryHandler(echo.MustSubFS(static, "static"), false)
	e.GET("/static/*", func(c echo.Context) error {
		// A file's address changes with its content.
		c.Response().Header().Set(echo.HeaderCacheControl, "public, max-age=31536000, immutable")
		err := files(c)
		if err != nil {
			c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
		}
		return err
	}, middleware.Gzip())
	return assets()
}
