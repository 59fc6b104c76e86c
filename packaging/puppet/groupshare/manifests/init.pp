# @summary The package and the site's config, which every role needs
#
# Each host makes its HTCondor config from the site's config, so all hosts get the same one.
#
# @param config The text of groupshare.toml
# @param groups The text of each file in conf.d, by its name without .toml. Other files there are removed.
# @param url The controller's address, for access points and nodes
# @param token The token with which this host's agent joins: of the role access on an access point, and agent on a node
# @param ca_file The certificate of the controller's CA, if the system does not trust it
# @param manage_package Whether to install the package, from a repository that the host already has
# @param package_ensure The package's version
# @param binary The program. This must agree with htcondor.binary.
# @param agent_dir The agents' files. This must agree with htcondor.agent_dir.
# @param config_dir The folder of groupshare.toml and client.toml. This must agree with htcondor.client_config.
# @param condor_config_dir HTCondor's LOCAL_CONFIG_DIR
# @param condor_user The account that HTCondor runs as
# @param user The account that the controller runs as
# @param group That account's group
class groupshare (
  String[1]                               $config,
  Hash[Groupshare::Filename, String]      $groups            = {},
  Optional[Pattern[/\Ahttps?:[^\s']+\z/]] $url               = undef,
  Optional[Sensitive[String[1]]]          $token             = undef,
  Optional[Groupshare::Path]              $ca_file           = undef,
  Boolean                                 $manage_package    = true,
  String[1]                               $package_ensure    = 'installed',
  Groupshare::Path                        $binary            = '/usr/bin/groupshare',
  Groupshare::Path                        $agent_dir         = '/var/lib/groupshare-agent',
  Groupshare::Path                        $config_dir        = '/etc/groupshare',
  Groupshare::Path                        $condor_config_dir = '/etc/condor/config.d',
  String[1]                               $condor_user       = 'condor',
  String[1]                               $user              = 'groupshare',
  String[1]                               $group             = 'groupshare',
) {
  $config_file = "${config_dir}/groupshare.toml"

  if $manage_package {
    package { 'groupshare':
      ensure => $package_ensure,
      before => File[$config_dir],
    }
  }

  file { $config_dir:
    ensure => directory,
    mode   => '0755',
  }

  file { "${config_dir}/conf.d":
    ensure  => directory,
    group   => $group,
    mode    => '0750',
    recurse => true,
    purge   => true,
  }

  $parts = $groups.map |$part, $text| { ["${config_dir}/conf.d/${part}.toml", $text] }
  ($parts << [$config_file, $config]).each |$file| {
    file { $file[0]:
      ensure  => file,
      content => $file[1],
      group   => $group,
      mode    => '0640',
    }
  }
}
