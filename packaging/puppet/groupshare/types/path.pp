# @summary An absolute path that neither a shell nor HTCondor would take apart
type Groupshare::Path = Pattern[/\A\/[\w\/.+-]+\z/]
