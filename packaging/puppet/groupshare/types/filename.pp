# @summary The name of a file that is not hidden
type Groupshare::Filename = Pattern[/\A\w[\w.-]*\z/]
