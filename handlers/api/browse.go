package api

func (a *API) registerBrowse() {}
